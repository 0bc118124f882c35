// Searches against a made-up bug, for the benchmark and the tests.
#pragma once

#include <functional>
#include <random>

#include "planners/bisect/model/assessment.hpp"

namespace krepro {

struct SimulatedBug {
  double rate = 1;   ///< within a boot that can fail
  double share = 1;  ///< of a bad candidate's boots that can
  double stray = 0;  ///< in any other boot
};

struct SimulatedSearch {
  Assessment last;
  Evidence evidence;
  Seconds spent{};
};

bool happens(double chance, std::mt19937_64& random);

/// Goes on from `evidence` until `assessor` asks no more. `trial` adds its result to that boot.
SimulatedSearch play_out(decltype(assess)& assessor, const Question& question, Evidence evidence,
                         const Costs& costs, const std::function<void(std::size_t)>& boot,
                         const std::function<void(BootCounts&)>& trial);

/// `culprit` is a hypothesis, as Groups has them. It goes on from `evidence`.
SimulatedSearch simulate(const Question& question, std::size_t culprit, SimulatedBug bug,
                         std::mt19937_64& random, Evidence evidence = {}, Costs costs = {});

}  // namespace krepro
