#pragma once

#include "reports/analysis/contrast.hpp"
#include "reports/text/document.hpp"

namespace krepro {

/// What fails, with no counts.
std::string symptom_of(const CellResult& bad);

/// One screen: symptom, good and bad, what was held constant and ruled out, and the workaround.
/// It says only what the run's own cells show.
List summarize(const RunResult& run, const Contrast& contrast);

}  // namespace krepro
