#pragma once

#include "diagnosis/check.hpp"
#include "nodes/ssh/fleet.hpp"

namespace krepro {

/// Reads every node at once, and changes nothing. One that cannot be reached is a finding.
/// `nccl` is laid over the nodes' own NCCL settings.
Checkup check_fleet(Fleet& fleet, const std::map<std::string, std::string>& nccl = {});

/// Throws Error if a node is exposed to a known regression as it runs now.
void refuse_to_hold_a_bad_kernel(Fleet& fleet);

}  // namespace krepro
