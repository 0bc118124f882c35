#pragma once

#include "planners/runs/run_result.hpp"
#include "reports/text/document.hpp"

namespace krepro {

/// Its verdict, and all that this rests on.
Document describe_cell(const RunResult& run, const CellResult& cell);

Document describe_first_failure(const Tally& tally);

}  // namespace krepro
