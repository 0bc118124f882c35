// From the evidence alone: the answer so far, and the next step if it is not yet sure enough.
#pragma once

#include "base/names.hpp"
#include "planners/bisect/model/posterior.hpp"

namespace krepro {

/// `among_skipped`: it is one of several that only skipped candidates could tell apart.
BOOST_DEFINE_ENUM_CLASS(Conclusion, undecided, culprit, no_culprit, not_reproduced, among_skipped)

struct Suspect {
  std::size_t candidate;
  double chance;
};

struct Assessment {
  Conclusion conclusion = Conclusion::undecided;
  double confidence = 0;  ///< in that conclusion; while undecided, in the leading suspect
  std::vector<Suspect>
      suspects{};  ///< the fewest that together reach the confidence asked for, likeliest first
  std::optional<Move> next{};  ///< none once it has concluded, or nothing more can be tried
  Seconds time_left{};         ///< a rough guess
};

Assessment assess(const Question& question, const Evidence& evidence, const Costs& costs);

}  // namespace krepro
