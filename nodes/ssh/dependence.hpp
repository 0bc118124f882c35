// What a node needs of the fabric and of its neighbours, which a reboot takes away.
#pragma once

#include "nodes/ssh/fleet.hpp"

namespace krepro {

/// Where `mounts`, as /proc/mounts lists them, has a hard NFS mount from one of `neighbours`, which
/// are addresses such as "192.0.2.1/24".
std::optional<std::string> find_hard_mount(std::string_view mounts,
                                           const std::vector<std::string>& neighbours);

/// Throws Error if a node has one from another of them, since it freezes when that one reboots.
void refuse_hard_mounts(Fleet& fleet);

struct Interfaces {
  std::string of_login;  ///< that has our ssh connection's address
  std::string of_default_route;
  std::vector<std::string> with_rdma;
};

Interfaces read_interfaces(const Host& host);

/// Throws Error if the login comes over an RDMA port, and the node has another network. Where it
/// has none, returns a caution.
std::optional<std::string> judge_login_route(const std::string& node, const Interfaces& interfaces);

}  // namespace krepro
