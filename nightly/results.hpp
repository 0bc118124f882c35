#pragma once

#include "matrix/journal.hpp"
#include "nightly/night.hpp"

namespace krepro {

/// Fills in the job's results and what did not boot, from its run, however far that got.
void take_results(NightJob& job, const RunRecord& record);

}  // namespace krepro
