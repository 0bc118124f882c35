// What `krepro verify` is to show. It is stored, so its names are the journal's format.
#pragma once

#include "planners/compare/comparison.hpp"

namespace krepro {

/// Its boots, as indices into Plan::listed_targets.
enum VerifyPart : std::size_t {
  kControl,
  kAsConfigured,  ///< the candidate, as the user boots it
  kUnmitigated,   ///< the candidate, with an edit that only removes mitigations
  kBaseline,      ///< what it must be no worse than; guests may have none
};

/// Committed CUDA memory can wedge a host, so it waits until the ballast has proved too weak.
inline bool commits_cuda_only_if_needed(const Plan& plan) {
  return std::ranges::count(plan.pressures, PressureKind::ballast) > 0 &&
         std::ranges::count(plan.custom, PressureKind::cuda, &CustomTest::pressure) == 0;
}

struct Verification {
  static constexpr const char* kTag = "verification";
  bool control_is_forced = false;  ///< it is the candidate itself, with the regression forced on
  double confidence = 0.95;
  std::size_t least_boots = 1;
  bool accept_mitigation = false;
  bool lift_holds = false;
  std::vector<std::string> machines{};  ///< the nodes' ids, by rank
  /// With the baseline. A stored run may have a baseline without this, and compares only its speed.
  std::optional<Comparison> comparison{};
};
BOOST_DESCRIBE_STRUCT(Verification, (),
                      (control_is_forced, confidence, least_boots, accept_mitigation, lift_holds,
                       machines, comparison))

}  // namespace krepro
