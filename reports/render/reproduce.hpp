// How a stranger repeats what a run saw.
#pragma once

#include "matrix/verdict.hpp"
#include "reports/text/document.hpp"

namespace krepro {

/// The one line that builds a reproducer, in the folder that holds its source.
std::string build_line(TestKind program);
std::string source_file(TestKind program);

/// The command that repeats one case of a cell.
std::string reproducer_line(const Plan& plan, const CellSpec& cell, const Case& tested);

/// The one that decides the cell, then the first of each other test that failed.
std::vector<const Tally*> failures_by_test(const CellResult& cell);

/// For each of those, or else for the cell's first test under the most pressure.
Document steps_to_reproduce(const RunResult& run, const CellResult& cell);

}  // namespace krepro
