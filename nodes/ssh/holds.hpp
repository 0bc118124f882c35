// Holds and boot pins across a fleet: on every node, or on none.
#pragma once

#include "nodes/ssh/fleet.hpp"

namespace krepro {

struct HoldOutcome {
  HoldRequest request{};
  std::vector<std::pair<std::string, HoldPlan>> nodes{};
  std::string refused{};  ///< why it cannot be done, with the next step
  bool applied = false;

  bool changes_anything() const {
    return std::ranges::any_of(nodes,
                               [](const auto& node) { return node.second.changes_anything; });
  }
};

/// Changes nothing. An undo takes back the latest change on any node, wherever it was made.
HoldOutcome plan_holds(Fleet& fleet, HoldAction action, const Verified& verified = {});

/// If any node fails, the others are put back and `outcome` says why. Throws NeedsAPerson if one
/// cannot be.
void apply_holds(Fleet& fleet, HoldOutcome& outcome);

}  // namespace krepro
