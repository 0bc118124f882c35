// What would strand a node or spoil its way back. Each is found before anything is changed.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// From the node's files alone.
Hazards find_node_hazards(const Root& root, const std::string& release);

/// From asking GRUB, dpkg and the NVIDIA module of this very machine.
Hazards find_tool_hazards(const Machine& machine, const std::string& release,
                          const std::string& driver);

/// The modules without which the node cannot be reached or is reset by its firmware: those of the
/// NIC that has `interface`, of the default route's, and of the watchdog.
Words vital_modules(const Root& root, const std::string& interface);

/// `tree` holds the kernel's files: it is the node's root, or the packages unpacked.
Hazards find_kernel_hazards(const Root& root, const Root& tree, const std::string& release,
                            const Words& vital);

/// For `kernels` more, and the copy of home.
Hazards find_space_hazards(const Root& root, const std::string& home, std::size_t kernels);

}  // namespace krepro
