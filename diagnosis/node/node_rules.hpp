#pragma once

#include "collectors/snapshot.hpp"
#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// What a node's state shows before any test has run.
/// `floor_percent` is the share of RAM that memory pressure will leave free.
Findings diagnose_state(const NodeState& node, double floor_percent);

/// That, and what its kernel has logged.
Findings diagnose_node(const NodeState& node, double floor_percent);

}  // namespace krepro
