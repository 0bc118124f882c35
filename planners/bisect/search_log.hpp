// A search's journal, as counts. Trials are weighed by the same rules as in a matrix.
#pragma once

#include "planners/bisect/search_time.hpp"

namespace krepro {

/// After an `error` the candidate gets one more boot. `unusable` is for good.
enum class SkipReason { none, error, unusable, abort };

struct LoggedBoot {
  Candidate probe;
  std::size_t trials = 0, failures = 0;
  SkipReason skip_reason = SkipReason::none;
  std::string why{};
  std::vector<double> values{};  ///< one for each of `trials`, where a number is sought
  std::size_t hangs = 0;         ///< of the user's own test
  std::size_t misses = 0;        ///< further trials, which gave no number
};

constexpr const char* kTimeIsUp = "its time is up";

struct SearchLog {
  std::vector<LoggedBoot> boots;
  bool last_is_up = false;
  std::map<Candidate, std::string> skipped;  ///< and why
  std::string signature;                     ///< of the failure that is searched for
  std::optional<NamedFigure> measured;       ///< as it last came, where a number is sought
  SearchTime time;
  std::string stopped;  ///< why it must not go on
};

SearchLog read_search_log(const Plan& plan, const Search& search, const History& history);

}  // namespace krepro
