// Versions with a reported fault, and versions that differ between nodes.
#pragma once

#include "collectors/boot/boot_setup.hpp"
#include "collectors/snapshot.hpp"
#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// Of the kernel, driver, NCCL and NIC firmware in use. `driver` is the installed one.
Findings find_known_bad(const NodeState& node, const std::string& driver);

/// Of the kernel that `entry` boots, unless it runs so already.
Findings find_known_bad_boot(const MenuEntry& entry, const NodeState& now);

using NamedState = std::pair<std::string, const NodeState*>;

/// What cannot be read on a node is not compared.
Findings find_differences(const std::vector<NamedState>& nodes);

}  // namespace krepro
