#pragma once

#include "matrix/journal/history.hpp"
#include "matrix/plan/plan.hpp"
#include "matrix/verdicts/tally.hpp"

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

  /// It did not boot, it died, or it logged an Oops or the like.
  std::optional<std::string> kernel_failure;
  std::optional<std::string> doubt;       ///< why some boot of it shows nothing
  std::optional<std::string> unread_log;  ///< why some boot's kernel log may hide a failure
  std::optional<std::string>
      needs_control;  ///< why, by a known regression, on some node in some boot

  std::optional<std::size_t> failed_rank;  ///< the node that its failure was seen on, if known

  /// The node that reports describe: the one that failed, or else the first.
  std::size_t subject_rank() const { return failed_rank.value_or(0); }
  const Observed* subject_node() const {
    return boot && subject_rank() < boot->nodes.size() ? &boot->nodes[subject_rank()] : nullptr;
  }
};

/// `visits` are those that were meant for it.
CellEvidence gather_evidence(const Plan& plan, const CellSpec& asked,
                             const std::vector<const Visit*>& visits);

}  // namespace krepro
