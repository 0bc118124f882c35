// What every report says of a run, as plain text for each to escape in its own way.
#pragma once

#include "planners/runs/run_result.hpp"
#include "reports/text/document.hpp"

namespace krepro {

struct Headline {
  std::string word;  ///< REGRESSION, FAIL, INCONCLUSIVE or PASS
  std::string sentence;
};

Headline headline(const RunResult& run);

/// The observed release, or the name asked for if it never came up or two kernels share one.
std::string kernel_name(const RunResult& run, const CellResult& cell);

/// The kernel, with its boot arguments and its NCCL if any were chosen.
std::string cell_name(const RunResult& run, const CellResult& cell);

/// A heading row, then a row for each cell. The last column is the verdict.
Table matrix_table(const RunResult& run);

/// Why the cell has its verdict, and how sure the counts make it.
std::string explain_verdict(const CellResult& cell);

/// Its median with its unit, such as "23.4 GB/s". Empty if it measured nothing.
std::string figure_of(const Tally& tally);

/// With its slowdowns.
std::vector<std::string> warnings_of(const RunResult& run, const CellResult& cell);

/// What the failing rank printed and its driver logged, and what became of the other ranks.
std::vector<std::string> failure_details(const Trial& trial);

/// "summary (evidence). Remedy."
std::string describe_finding(const Finding& finding);

/// What did not vary between the cells, and what could run in none of them.
std::vector<std::string> footnotes(const RunResult& run);

}  // namespace krepro
