// How a session begins, and how it brings its node home and ends. Callers have locked the node.
#pragma once

#include "nodes/helper/session/session.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Takes the node and pins its home, unless that run has it already. Throws Error if it may not.
Session begin_session(const Machine& machine, const SessionConfig& terms);

/// Pins home. Keeps the latest lasting change if the session has committed to it. Undoes it if the
/// session has committed to that, or has only prepared it.
void pin_and_finish_change(const Machine& machine, Session& session);

/// True if it needs a reboot to finish. With `will_reboot` it leaves the rest until after one.
bool return_home(const Machine& machine, Session& session, bool will_reboot);

/// Of a session that has ended, or never began.
void remove_traces(const Machine& machine);

}  // namespace krepro
