// Rebooting, but not in the middle of work that a reboot would damage.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// How long a reboot waits for that work.
constexpr std::chrono::minutes kLongestUpdate{30};

/// True while DGX OS may be writing the ConnectX-7's firmware.
bool firmware_service_is_running(const Root& root);

/// Another dpkg, or that service. From the node's files alone.
std::optional<Blocker> find_update_under_way(const Root& root);

/// A program that has asked systemd to block shutdowns.
std::optional<Blocker> find_inhibitor(const Machine& machine);

/// Until there is none of these. Throws Error if one outlasts the wait.
void wait_until_safe_to_reboot(const Machine& machine);

/// Waits likewise first.
void reboot_when_safe(const Machine& machine);

}  // namespace krepro
