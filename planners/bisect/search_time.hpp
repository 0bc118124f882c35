// What a search's boots and trials cost, and what is left of its budget.
#pragma once

#include "matrix/journal/history.hpp"
#include "matrix/plan/plan.hpp"
#include "planners/bisect/search.hpp"

namespace krepro {

struct SearchTime {
  Costs costs{};
  Seconds spent{};
  /// Until it must stop, which leaves real machines the time to come home. None without a budget.
  std::optional<Seconds> left{};
};

SearchTime count_time(const Plan& plan, const Search& search, const History& history);

}  // namespace krepro
