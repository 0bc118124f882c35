// Verdicts, from the journal alone. A pass has to be earned: whatever is in doubt is inconclusive.
#pragma once

#include "matrix/journal/history.hpp"
#include "matrix/plan/plan.hpp"
#include "matrix/verdicts/cell_evidence.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Verdict, inconclusive, pass, fail, skipped)

struct CellResult : CellEvidence {
  Verdict verdict = Verdict::inconclusive;
  std::string reason;
  std::vector<std::string> warnings;
  std::string other_nodes{};  ///< how those that did not fail fared, where some did not

  /// It would pass, if its CUDA and NCCL tests were known to be able to fail on these nodes.
  bool awaits_control = false;

  /// It fails because a comparison found it worse, above all in that case.
  bool is_worse = false;
  std::optional<Case> worse_case{};

  /// False where only the user's own tests vouch for it.
  bool registered_under_pressure() const;

  /// The deciding case that failed, under pressure if any did.
  const Tally* failing_tally() const;
};

/// Each of `asked`, by its own boots and by what the others show that it should have run.
std::vector<CellResult> judge_cells(const Plan& plan, const std::vector<CellSpec>& asked,
                                    const History& history);

/// Fail if any cell does; pass if all that can exist do.
Verdict overall_verdict(const std::vector<CellResult>& cells);

/// One cell on its own, without what the other cells show that it should have run.
CellResult judge_cell(const Plan& plan, const CellSpec& asked,
                      const std::vector<const Visit*>& visits);

/// Passes `cell` if it only awaits a control, and one of `others` is that control.
void clear_by_control(CellResult& cell, const std::vector<CellResult>& others);

/// "ibv_reg_mr_iova2 fails with ENOMEM", "the test hangs at stage register".
std::string describe_failure(const Trial& trial);

}  // namespace krepro
