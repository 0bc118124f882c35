#pragma once

#include "matrix/config/config.hpp"
#include "planners/runs/run_plan.hpp"

namespace krepro {

/// `overrides` has the nodes, and the kernel or the arguments to keep. Of the file's axes only NCCL
/// applies. Throws Error.
RunPlan plan_cure(const std::optional<Config>& config, PlanOverrides overrides);

}  // namespace krepro
