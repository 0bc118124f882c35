// Other ways to bisect a number, on the same simulated boots. Each is told the true change.
#pragma once

#include "planners/bisect/model/measured/number_simulation.hpp"

namespace krepro {

struct RivalSearch {
  std::vector<std::size_t> culprits;
  Seconds spent{};
};

struct RivalJob {
  const SimulatedNumber& number;
  std::size_t candidates;
  bool boots_each_attempt;  ///< or else once for each batch of them
  std::mt19937_64& random;
};

/// The mean of 10 attempts at each step, against a threshold half way.
RivalSearch git_bisect(const RivalJob& job);

/// The rule of Chromium's Pinpoint (catapult 6fd8bbe72, dashboard/pinpoint/models).
RivalSearch pinpoint(const RivalJob& job);

}  // namespace krepro
