// What this machine is running now, and who holds it.
#pragma once

#include "nodes/helper/session.hpp"

namespace krepro {

std::string boot_id();
std::string running_release();
/// Both are empty if there is none.
std::string trial_token();
std::string loaded_driver();

/// The IPv4 GIDs of its live RDMA ports.
std::size_t count_rdma_addresses();

/// By combination_name, those that have booted here and been reached, and `also`.
Words proven_combinations(const std::string& also);
void note_as_proven(const std::string& combination);

Home find_home();
Hazard held_by(const Session& session);
Position position();

}  // namespace krepro
