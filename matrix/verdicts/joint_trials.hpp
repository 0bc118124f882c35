// A trial that ranks take together counts once, however many of them report it.
#pragma once

#include "collectors/trial.hpp"
#include "nodes/agent/test.hpp"

namespace krepro {

/// From each rank's trials of one batch, by rank. A failure is as the rank that caused it saw it,
/// with that node's counters and kernel log. A pass needs every rank's, and has the worst figure.
std::vector<Trial> join_trials(const std::vector<std::vector<Trial>>& by_rank, Better better);

}  // namespace krepro
