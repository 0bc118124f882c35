// The cluster of real machines. docs/nodes.md tells how a node is kept safe.
#pragma once

#include "nodes/cluster.hpp"
#include "nodes/fleet.hpp"

namespace krepro {

struct SshJob {
  SshSettings settings;
  fs::path programs;  ///< the agent, the helper and the reproducers
  std::vector<std::string> nccl_versions{};
  std::map<std::string, std::vector<fs::path>> debs{};  ///< by the kernel's name in the plan
  std::map<std::string, std::string> releases{};        ///< by the same
  bool reboots = false;                                 ///< if not, it needs no helper
  Terms terms{};
};

/// `target` for the helper of `host`, to which any .deb files are copied.
Wanted wanted_on(const Host& host, const SshJob& job, const BootTarget& target);

std::unique_ptr<Cluster> make_ssh_cluster(SshJob job);

}  // namespace krepro
