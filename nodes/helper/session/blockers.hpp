// What would strand a node or spoil its way back. Each is found before anything is changed.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// From the node's files alone.
Blockers find_node_blockers(const Root& root, const std::string& release);

/// From asking GRUB, dpkg and the NVIDIA module of this very machine.
Blockers find_tool_blockers(const Machine& machine, const std::string& release,
                            const std::string& driver);

/// The modules without which the node cannot be reached or is reset by its firmware: those of the
/// NIC that has `interface`, of the default route's, and of the watchdog.
Words vital_modules(const Root& root, const std::string& interface);

/// `tree` holds the kernel's files: it is the node's root, or the packages unpacked.
Blockers find_kernel_blockers(const Root& root, const Root& tree, const std::string& release,
                              const Words& vital);

/// For `kernels` more, and the copy of home.
Blockers find_space_blockers(const Root& root, const std::string& home, std::size_t kernels);

}  // namespace krepro
