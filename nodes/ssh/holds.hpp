// Holds and boot pins across a fleet: on every node, or on none.
#pragma once

#include "nodes/ssh/fleet.hpp"

namespace krepro {

struct HoldOutcome {
  HoldRequest request{};
  std::vector<std::pair<std::string, HoldPlan>> nodes{};
  std::string refused{};  ///< why it cannot be done, with the next step
  bool applied = false;
  /// By node, the release and arguments of its next boot, where a hold's own plan does not tell.
  std::map<std::string, std::pair<std::string, std::string>> next_boots{};

  bool changes_anything() const {
    return std::ranges::any_of(nodes,
                               [](const auto& node) { return node.second.changes_anything; });
  }
};

/// Changes nothing. An undo takes back the latest change on any node, wherever it was made.
HoldOutcome plan_holds(Fleet& fleet, HoldAction action, const Verified& verified = {});

/// Later ones sort after earlier ones.
std::string new_change_id();

/// If any node fails, the others are put back and `outcome` says why. Throws as settle_holds does.
void apply_holds(Fleet& fleet, HoldOutcome& outcome);

/// Ends a change that was cut short: it stays if some node knows that all have it, and is undone
/// everywhere if not. Returns how the nodes then are. Throws NeedsAPerson, beginning with `why`, or
/// ControllerMustReboot, since undoing a cure takes a session with `terms` and a reboot.
std::vector<BootState> settle_holds(Fleet& fleet, const SessionConfig& terms,
                                    const std::string& why = "");

/// Ends every session, and then any change that was cut short. Throws as Fleet::bring_home does.
void restore_nodes(Fleet& fleet);

}  // namespace krepro
