// Kernels that are known to have the fault, which make verify's control when none is named.
#pragma once

#include <functional>

#include "matrix/plan/plan.hpp"
#include "nodes/helper/protocol/protocol.hpp"
#include "planners/runs/run_plan.hpp"

namespace krepro {

/// Releases of the same flavour as `candidate`, which may itself be one of them.
std::vector<std::string> known_bad_releases(const std::string& candidate);

/// The lab's own bad kernel, if it has been built.
std::optional<std::string> known_bad_guest_kernel();

using ListKernels = std::function<std::vector<std::string>(const std::string& like)>;
using SurveyNodes = std::function<std::vector<Survey>(const RunPlan&)>;

/// The candidate with the fault forced on can never clear a real fix, so a kernel that is known to
/// be bad takes its place in `plan` wherever all nodes can boot one.
std::vector<Survey> survey_with_best_control(RunPlan& plan, const ListKernels& list_kernels,
                                             const SurveyNodes& survey_nodes);

/// Makes `release` the control of `plan`, in place of the candidate with the fault forced on.
void take_as_control(RunPlan& plan, const std::string& release);

}  // namespace krepro
