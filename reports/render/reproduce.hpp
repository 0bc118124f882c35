// How a stranger repeats what a run saw.
#pragma once

#include "planners/runs/run_result.hpp"
#include "reports/text/document.hpp"

namespace krepro {

/// The one line that builds a reproducer, in the folder that holds its source.
std::string build_line(const TestKind& kind);
std::string source_file(const TestKind& kind);

/// The command that repeats one case of a cell.
std::string reproducer_line(const RunPlan& plan, const CellSpec& cell, const Case& tested);

/// The one that decides the cell, then the first of each other test that failed.
std::vector<const Tally*> failures_by_test(const CellResult& cell);

/// For each of those, or else for the cell's first test under the most pressure.
Document steps_to_reproduce(const RunResult& run, const CellResult& cell);

}  // namespace krepro
