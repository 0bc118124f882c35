// A search's journal, as counts. Trials are weighed by the same rules as in a matrix.
#pragma once

#include "matrix/journal/history.hpp"
#include "matrix/plan/plan.hpp"
#include "planners/bisect/model/question.hpp"
#include "planners/bisect/search.hpp"

namespace krepro {

/// After an `error` the candidate gets one more boot. `unusable` is for good.
enum class SkipReason { none, error, unusable, abort };

struct LoggedBoot {
  Candidate probe;
  std::size_t trials = 0, failures = 0;
  SkipReason skip_reason = SkipReason::none;
  std::string why{};
};

struct SearchLog {
  std::vector<LoggedBoot> boots;
  bool last_is_up = false;
  std::map<Candidate, std::string> skipped;  ///< and why
  std::string signature;                     ///< of the failure that is searched for
  Costs costs;
  Seconds spent{};
  std::string stopped;  ///< why it must not go on
};

SearchLog read_search_log(const Plan& plan, const Search& search, const History& history);

}  // namespace krepro
