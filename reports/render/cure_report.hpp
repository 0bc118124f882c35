// What is said of a cure, before and after it.
#pragma once

#include "reports/render/overview.hpp"

namespace krepro {

/// "7.0.0-1019-nvidia with kho=off". `own_release` stands in if the plan names no kernel.
std::string cure_name(const RunPlan& plan, const std::string& own_release);

Headline cure_headline(const RunResult& run);

}  // namespace krepro
