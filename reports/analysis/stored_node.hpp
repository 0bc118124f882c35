#pragma once

#include "planners/runs/run_store.hpp"

namespace krepro {

/// What a run keeps of one node in one boot, beside its journal. What is missing is empty.
struct StoredNode {
  NodeState state;
  std::string config;
  std::string kernel_log;                ///< from its boot to its last test
  std::vector<BatchSnapshot> snapshots;  ///< in order of time
};

StoredNode load_node(const RunFolder& folder, VisitId visit, std::size_t rank);

}  // namespace krepro
