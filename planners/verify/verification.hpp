// What `krepro verify` is to show. It is stored, so its names are the journal's format.
#pragma once

#include "matrix/plan/plan.hpp"

namespace krepro {

/// Its boots, as indices into Plan::listed_targets.
enum VerifyPart : std::size_t {
  kControl,
  kAsConfigured,  ///< the candidate, as the user boots it
  kUnmitigated,   ///< the candidate, with an edit that only removes mitigations
  kBaseline,      ///< home, for its speed; listed only if some test measures one
};

inline bool has_baseline(const Plan& plan) { return plan.listed_targets.size() > kBaseline; }

struct Verification {
  static constexpr const char* kTag = "verification";
  bool control_is_forced = false;  ///< it is the candidate itself, with the regression forced on
  double confidence = 0.95;
  std::size_t least_boots = 1;
  bool accept_mitigation = false;
  bool lift_holds = false;
  std::vector<std::string> machines{};  ///< the nodes' ids, by rank
};
BOOST_DESCRIBE_STRUCT(Verification, (),
                      (control_is_forced, confidence, least_boots, accept_mitigation, lift_holds,
                       machines))

}  // namespace krepro
