// From a verification to the holds that it allows to be lifted.
#pragma once

#include "nodes/ssh/holds.hpp"
#include "planners/runs/run_result.hpp"

namespace krepro {

/// Throws Error if no verdict of `plan` could lift the holds, which is better known before its
/// boots.
/// Returns the cautions that the user is to see before agreeing.
std::vector<std::string> check_lifting_ahead(const RunPlan& plan, Fleet& fleet);

/// Changes nothing. Its `refused` is set unless `run` clears the kernel on these very machines, as
/// they now boot, and apt would install just what it tested.
HoldOutcome plan_lifting(const RunResult& run, Fleet& fleet, bool accept_mitigation);

}  // namespace krepro
