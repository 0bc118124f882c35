#pragma once

#include "planners/bisect/searcher.hpp"
#include "planners/compare/comparer.hpp"
#include "planners/cure/cure_planner.hpp"
#include "planners/runs/run_record.hpp"
#include "planners/verify/verifier.hpp"

namespace krepro {

struct RunResult {
  JournalHeader header;
  std::vector<CellResult> cells;
  Verdict verdict =
      Verdict::inconclusive;  ///< fail if any cell does; pass if all that can exist do
  bool finished = false;
  std::optional<SearchState> search{};
  std::optional<VerifyState> verification{};  ///< if set, its answer makes the verdict
  std::string workload_trouble{};
  std::optional<CureState> cure{};           ///< if set, it has the verdict
  std::optional<CompareState> comparison{};  ///< likewise, unless it is part of a verification
};

RunResult judge_run(const RunRecord& record);

}  // namespace krepro
