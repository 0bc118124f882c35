// From the evidence alone: the answer so far, and the next step if it is not yet sure enough.
#pragma once

#include "base/names.hpp"
#include "planners/bisect/model/question.hpp"

namespace krepro {

/// `among_skipped`: it is one of several that only skipped candidates could tell apart.
/// The last three are only for a number. `reversed`: it changed, but the other way.
BOOST_DEFINE_ENUM_CLASS(Conclusion, undecided, culprit, no_culprit, not_reproduced, among_skipped,
                        several_steps, drift, reversed)

struct Move {
  std::size_t candidate = 0;
  bool stays = false;  ///< in the boot that is up
  double bits_per_second = 0;
};

/// Of a number, from the older candidates to the newer.
struct Change {
  double before = 0, after = 0;
  double least_after = 0, most_after = 0;  ///< a 95% interval, taking `before` as exact

  bool has_ratio() const { return before > 0 && after > 0 && least_after > 0; }
};

/// One of several.
struct StepFound {
  std::size_t first = 0, last = 0;  ///< the candidates that it probably lies among
  Change change;
};

/// Standard deviations, as shares of the number.
struct Spread {
  double between_boots = 0;
  std::optional<double> within_a_boot{};
};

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

  std::optional<Change> change{};  ///< once a number is known to have changed
  std::vector<StepFound> steps{};
  std::optional<Spread> spread{};
};

/// For a test that passes or fails.
Assessment assess(const Question& question, const Evidence& evidence, const Costs& costs);

}  // namespace krepro
