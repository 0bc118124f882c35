// What a search asks, and what it has seen. docs/bisect.md has the model.
#pragma once

#include <chrono>
#include <set>

#include "planners/bisect/model/lineage.hpp"

namespace krepro {

using Seconds = std::chrono::duration<double>;

struct Question {
  Lineage lineage;
  bool find_fix =
      false;  ///< the change cures the failure, so candidates without it are the bad ones
  double confidence = 0.95;
  double doubt_of_first =
      0.02;  ///< the prior chance that the first candidate already has the change
  bool reproduce_first = false;  ///< try only the bad end until that has failed

  std::size_t bad_end() const { return find_fix ? 0 : lineage.size() - 1; }
};

struct BootCounts {
  std::size_t candidate = 0;
  std::size_t trials = 0;
  std::size_t failures = 0;
};

struct Evidence {
  std::vector<BootCounts> boots{};
  bool last_is_up = false;  ///< so that it can take another trial
  std::set<std::size_t> skipped{};

  /// Over all of its boots.
  BootCounts total(std::size_t candidate) const {
    BootCounts sum{candidate};
    for (const BootCounts& boot : boots) {
      if (boot.candidate == candidate) sum.trials += boot.trials, sum.failures += boot.failures;
    }
    return sum;
  }
};

struct Costs {
  Seconds boot{120};
  Seconds trial{10};
};

}  // namespace krepro
