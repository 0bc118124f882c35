// What every search takes from its belief, whether it counts failures or measures a number.
#pragma once

#include "planners/bisect/model/assessment.hpp"
#include "planners/bisect/model/groups.hpp"

namespace krepro {

struct Belief {
  Groups groups;
  std::vector<double> chance_of_each{};  ///< by group

  double chance(std::size_t hypothesis) const { return chance_of_each[groups.of(hypothesis)]; }
};

/// The fewest candidates that together hold `enough` of the chance, likeliest first.
std::vector<Suspect> leading_suspects(const Question& question, const Belief& belief,
                                      double enough);

/// Of the hypotheses that nothing which can still be tried tells apart from the leader.
struct Leaders {
  double chance = 0;
  std::size_t count = 0;
};
Leaders leaders_with(std::size_t leader, const Question& question, const Evidence& evidence,
                     const Belief& belief);

/// Nothing if none would teach anything. A move on `only` is made whatever it would teach.
std::optional<Move> best_move(const std::vector<Move>& moves, const Evidence& evidence,
                              const Costs& costs, std::optional<std::size_t> only);

/// A rough guess, for a search that goes on learning at that rate.
Seconds time_to_learn(const Question& question, const Belief& belief, double bits_per_second,
                      const Costs& costs);

}  // namespace krepro
