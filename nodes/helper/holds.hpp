// apt's holds and the boot pin. Unlike a session's changes they are meant to last, and each keeps
// its own undo on the node.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// It outlasts the helper, as the holds do.
constexpr const char* kHoldsUndoFile = "/var/lib/krepro/holds-undo.json";

bool has_holds_to_undo(const Machine& machine);

/// A change that fails half way is taken back before this throws.
HoldPlan answer_hold(const Machine& machine, const HoldRequest& request);

}  // namespace krepro
