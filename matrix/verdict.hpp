// Verdicts, from the journal alone. A pass has to be earned: whatever is in doubt is inconclusive.
#pragma once

#include "matrix/cell_evidence.hpp"
#include "matrix/journal.hpp"
#include "matrix/searcher.hpp"
#include "matrix/verifier.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Verdict, inconclusive, pass, fail, skipped)

struct CellResult : CellEvidence {
  Verdict verdict = Verdict::inconclusive;
  std::string reason;
  std::vector<std::string> warnings;

  /// The deciding case that failed, under pressure if any did.
  const Tally* failing_tally() const;
};

struct RunResult {
  JournalHeader header;
  std::vector<CellResult> cells;
  Verdict verdict =
      Verdict::inconclusive;  ///< fail if any cell does; pass if all that can exist do
  bool finished = false;
  std::optional<SearchState> search{};
  std::optional<VerifyState> verification{};  ///< if set, its answer makes the verdict
};

RunResult judge_run(const RunRecord& record);

/// One cell on its own, without what the other cells show that it should have run.
CellResult judge_cell(const Plan& plan, const CellSpec& asked,
                      const std::vector<const Visit*>& visits);

/// "ibv_reg_mr_iova2 fails with ENOMEM", "the test hangs at stage register".
std::string describe_failure(const Trial& trial);

}  // namespace krepro
