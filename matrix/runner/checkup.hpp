#pragma once

#include "diagnosis/check.hpp"
#include "nodes/ssh/holds.hpp"

namespace krepro {

/// Reads every node at once, and changes nothing. One that cannot be reached is a finding.
/// `nccl` is laid over the nodes' own NCCL settings.
Checkup check_fleet(Fleet& fleet, const std::map<std::string, std::string>& nccl = {});

/// As `krepro check` predicts them.
void note_next_boots(Fleet& fleet, HoldOutcome& outcome);

}  // namespace krepro
