// What `krepro verify` is to show. It is part of the plan, and so of the journal's format.
#pragma once

#include "nodes/cluster/cluster.hpp"

namespace krepro {

/// Its boots, as indices into Plan::targets().
enum VerifyPart : std::size_t { kControl, kUsual, kBare, kBaseline };

struct Verification {
  BootTarget control{};
  BootTarget usual{};              ///< the candidate, as the user boots it
  BootTarget bare{};               ///< the candidate, with an edit that only removes mitigations
  bool has_baseline = false;       ///< home boots as well, for its speed
  bool control_is_forced = false;  ///< it is the candidate itself, with kho=on
  double confidence = 0.95;
  std::size_t least_boots = 1;
  bool accept_mitigation = false;
  bool lift_holds = false;
  std::vector<std::string> machines{};  ///< the nodes' ids, by rank

  std::vector<BootTarget> targets() const {
    std::vector<BootTarget> all = {control, usual, bare};
    if (has_baseline) all.emplace_back();
    return all;
  }
};
BOOST_DESCRIBE_STRUCT(Verification, (),
                      (control, usual, bare, has_baseline, control_is_forced, confidence,
                       least_boots, accept_mitigation, lift_holds, machines))

}  // namespace krepro
