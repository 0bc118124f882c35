#pragma once

#include "reports/overview.hpp"

namespace krepro {

/// The verdict, the table, then each cell's reasons.
std::string render_terminal(const RunResult& run, bool colour);

/// What a run would do.
std::string render_plan(const Plan& plan);

}  // namespace krepro
