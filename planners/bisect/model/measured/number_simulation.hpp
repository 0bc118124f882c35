// Searches against a made-up number, for the benchmark and the tests.
#pragma once

#include "planners/bisect/model/simulation.hpp"

namespace krepro {

/// A number of which higher is better. Spreads are standard deviations, as shares of it.
struct SimulatedNumber {
  std::function<double(std::size_t)> of_candidate;
  double between = 0, within = 0;
  double stuck = 0, stuck_speed = 0.5;  ///< the share of boots that are, and what they give
  double wild = 0;                      ///< the share of trials that give half
  double degrees = 0;                   ///< of freedom, if boots vary as Student's t

  double boot(std::size_t candidate, std::mt19937_64& random) const;
  double trial(double of_boot, std::mt19937_64& random) const;
};

SimulatedSearch simulate(const Question& question, const SimulatedNumber& number,
                         std::mt19937_64& random, Evidence evidence = {}, Costs costs = {});

}  // namespace krepro
