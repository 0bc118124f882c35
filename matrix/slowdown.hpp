// Cells that pass, but slowly. One owner saw the bug only as throughput that had nearly halved.
#pragma once

#include "matrix/tally.hpp"

namespace krepro {

constexpr double kLeastLoss = 0.15;
constexpr std::size_t kFewestFigures = 3;

/// Holds each of `cells`, which are one case's tallies, against the best of them.
///
/// A cell is slower if it loses 15% or more and Welch's t-test on the logarithms, one-sided, gives
/// p < 0.01. Trials within a boot are more alike than boots are, which is why significance alone
/// is not enough. Each side needs three figures.
void mark_slowdowns(const std::vector<Tally*>& cells);

}  // namespace krepro
