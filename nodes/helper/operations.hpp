#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Throws for whatever it cannot do.
HelperReply answer(const Machine& machine, const HelperRequest& request);

/// krepro-tend, in every boot of a session. It restarts a controller that lives on this node. In a
/// home boot it also ends the session, once it is returning or its lease has run out.
void tend(const Machine& machine);

}  // namespace krepro
