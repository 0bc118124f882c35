// apt's holds and the boot pin. Unlike a session's changes they are meant to last, and each keeps
// its own undo on the node.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// For a node that no session holds: takes back a change that a power cut left half made.
void end_cut_change(const Machine& machine);

/// A change that fails half way is taken back before this throws.
HoldPlan answer_hold(const Machine& machine, const HoldRequest& request);

}  // namespace krepro
