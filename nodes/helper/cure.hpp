// Makes a trial boot the node's home, and takes that back. Either way one write of the session
// gives it another home. Before that write, going home undoes all; after it, going home finishes
// all.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Throws Error.
void answer_keep(const Machine& machine, const KeepRequest& request);

/// Adds the reboot, the packages to remove and any blocker to `plan`, which has the cure's undo.
void plan_to_undo_cure(const Machine& machine, HoldPlan& plan);

/// Leaves the node in a session whose home is the state before the cure.
void begin_to_undo_cure(const Machine& machine, const HoldPlan& plan, const SessionConfig& terms);

}  // namespace krepro
