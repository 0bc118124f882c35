// The user's `after` command. Its failure is kept on the node until a controller has reported it,
// since a node may come home with nobody watching.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

void restart_workload(const Machine& machine, const SessionConfig& terms);

/// Empty unless that failed.
std::string workload_trouble(const Machine& machine);

/// Does nothing unless that failed.
void retry_workload(const Machine& machine);

void forget_workload_trouble(const Machine& machine);

}  // namespace krepro
