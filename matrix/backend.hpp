#pragma once

#include "matrix/runner.hpp"

namespace krepro {

/// The clusters that a plan runs on.
struct Clusters {
  ClusterFactory make;
  std::size_t side_by_side = 1;
};

/// Does all that can be done and checked before a boot. `programs` holds the agent and the
/// reproducers, and `jobs` overrides how many guests' clusters run at once. Throws Error.
Clusters prepare_clusters(const JournalHeader& run, const RunFolder& folder,
                          const fs::path& programs, std::optional<std::size_t> jobs);

}  // namespace krepro
