// What a search asks, and what it has seen. docs/bisect.md has the model.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>

#include "base/names.hpp"
#include "planners/bisect/model/lineage.hpp"

namespace krepro {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kMaxSearchBoots = 500;

/// A search keeps the prior that it began with, or its journal would stop giving the answer that it
/// gave. Those of journal format 1 assumed a steady test, which good candidates hardly ever fail.
BOOST_DEFINE_ENUM_CLASS(FailurePrior, flaky_test, steady_test)

/// Of a search for where a number changed.
struct SoughtNumber {
  bool higher_is_better = true;
  double known_ratio = 1;  ///< of the change that is being taken apart, if that was measured
};

struct Question {
  Lineage lineage;
  bool find_fix =
      false;  ///< the change cures the failure, so candidates without it are the bad ones
  double confidence = 0.95;
  double doubt_of_first =
      0.02;  ///< the prior chance that the first candidate already has the change
  bool reproduce_first = false;  ///< try only the bad end until that has failed
  std::optional<SoughtNumber> number{};
  FailurePrior prior = FailurePrior::flaky_test;

  std::size_t bad_end() const { return find_fix ? 0 : lineage.size() - 1; }
};

struct BootCounts {
  std::size_t candidate = 0;
  std::size_t trials = 0;
  std::size_t failures = 0;
  std::vector<double> values{};  ///< one for each trial, where a number is sought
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

  /// Each once, in order.
  std::vector<std::size_t> tried() const {
    std::set<std::size_t> candidates;
    for (const BootCounts& boot : boots) candidates.insert(boot.candidate);
    return {candidates.begin(), candidates.end()};
  }
};

inline std::size_t place_in(const std::vector<std::size_t>& tried, std::size_t candidate) {
  return static_cast<std::size_t>(std::ranges::lower_bound(tried, candidate) - tried.begin());
}

struct Costs {
  Seconds boot{120};
  Seconds trial{10};
};

}  // namespace krepro
