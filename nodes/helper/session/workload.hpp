// The user's `after` command. Its failure, like all else that could not be put back, is kept on the
// node until a controller has reported it, since a node may come home with nobody watching.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

void restart_workload(const Machine& machine, const SessionConfig& terms);

/// Each has its remedy.
void note_not_as_found(const Machine& machine, const Words& differences);

/// Those, and the command's failure. Empty if there is none.
std::string trouble_at_home(const Machine& machine);

/// Does nothing unless the command failed.
void retry_workload(const Machine& machine);

void forget_trouble_at_home(const Machine& machine);

}  // namespace krepro
