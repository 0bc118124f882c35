// What this machine is running now, and who holds it.
#pragma once

#include "helper/session.hpp"

namespace krepro {

std::string boot_id();
std::string running_release();
/// Both are empty if there is none.
std::string trial_token();
std::string loaded_driver();

/// The IPv4 GIDs of its live RDMA ports.
std::size_t count_rdma_addresses();

/// Kernels that have booted here and been reached, the running one included.
Words proven_releases();
void note_as_proven();

Home find_home();
Hazard held_by(const Session& session);
Position position();

}  // namespace krepro
