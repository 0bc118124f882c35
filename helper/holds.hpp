// apt's holds and the boot pin. Unlike a session's changes they are meant to last, and each keeps
// its own undo on the node.
#pragma once

#include "helper/protocol.hpp"

namespace krepro {

/// A change that fails half way is taken back before this throws.
HoldPlan answer_hold(const HoldRequest& request);

}  // namespace krepro
