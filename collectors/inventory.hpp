#pragma once

#include "base/root.hpp"
#include "collectors/observations.hpp"

namespace krepro {

/// What a node has after its boot: CPUs, memory, PCI devices, RDMA ports, firmware and modules; and
/// its failed units and crash records. It needs no root, and leaves out what cannot be read.
Facts collect_inventory(const Root& root);

}  // namespace krepro
