#pragma once

#include "nodes/cluster/backend.hpp"
#include "nodes/ssh/ssh_cluster.hpp"

namespace krepro {

/// Its kernels are releases, or .debs with their modules' packages beside them. It refuses an edit
/// that GRUB would garble, or that would keep a failed trial boot from coming home.
const Backend& ssh_backend();

SshJob ssh_job_for(const SshSettings& settings, const ClusterJob& asked);

}  // namespace krepro
