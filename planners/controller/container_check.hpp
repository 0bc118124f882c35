#pragma once

#include "nodes/ssh/fleet.hpp"
#include "planners/runs/run_plan.hpp"

namespace krepro {

/// Throws Error unless the plan's container starts on every node, and can run the tests. If the
/// plan names no NCCL and Python has one there, the plan gets that one, which PyTorch would load.
void check_container(RunPlan& plan, Fleet& fleet, const fs::path& programs);

}  // namespace krepro
