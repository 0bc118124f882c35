// What `krepro verify` says. `run` is a verification's.
#pragma once

#include "reports/render/overview.hpp"

namespace krepro {

Headline verification_headline(const RunResult& run);

/// The control, the candidate and the bound, in plain words.
List describe_verification(const RunResult& run);

/// For the vendor's bug. It names no machine. Empty if the answer is inconclusive.
std::string verification_comment(const RunResult& run);

std::string render_verification_plan(const RunPlan& plan);

}  // namespace krepro
