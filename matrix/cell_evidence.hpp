#pragma once

#include "matrix/history.hpp"
#include "matrix/tally.hpp"

namespace krepro {

/// All that the journal holds on one cell, sifted and counted.
struct CellEvidence {
  CellSpec asked;
  std::vector<VisitId> visits;
  std::optional<BootResult> boot;  ///< the latest that came up: what the cell is filed under
  std::vector<Tally> tallies;      ///< one for each of its cases, alike in every cell
  Findings findings;
  std::set<std::string> nccl_versions;  ///< as the libraries reported them

  std::size_t boots_finished = 0;  ///< as the cell that was asked for, with all their tests
  std::size_t boots_failed = 0;    ///< in which a deciding test or the kernel failed
  std::size_t boots_counted = 0;   ///< that did either

  std::optional<std::string> kernel_failure;  ///< it did not boot, or it died or oopsed in a test
  std::optional<std::string> doubt;           ///< why some boot of it shows nothing

  const Observed* first_node() const {
    return boot && !boot->nodes.empty() ? &boot->nodes.front() : nullptr;
  }
};

/// `visits` are those that were meant for it.
CellEvidence gather_evidence(const Plan& plan, const CellSpec& asked,
                             const std::vector<const Visit*>& visits);

}  // namespace krepro
