#pragma once

#include "planners/requests/compare_config.hpp"

namespace krepro {

struct VerifyOptions {
  std::optional<std::string> control{}, control_driver{};
  std::optional<double> confidence{};
  bool accept_mitigation = false;
  bool lift_holds = false;
  CompareOptions comparing{};
};

/// `overrides` names the one candidate. Of the file's axes only NCCL applies, since the others say
/// what its matrix is. Throws Error.
RunPlan plan_verification(const std::optional<Config>& config, const PlanOverrides& overrides,
                          const VerifyOptions& options);

}  // namespace krepro
