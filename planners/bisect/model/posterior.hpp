// The belief over the culprit and the failure's rates, and what each next step would teach.
#pragma once

#include "planners/bisect/model/belief.hpp"

namespace krepro {

class Posterior {
 public:
  /// Both must outlive it.
  Posterior(const Question& question, const Evidence& evidence);

  const Belief& belief() const { return belief_; }

  /// What to multiply the chance of a wrong answer by. That chance is right on average over bugs,
  /// but the errors gather in those that are hard to tell from a flaky test, or that hide in some
  /// boots.
  double caution() const;

  /// A fresh boot of each candidate, by index; then one more trial in the last, if it is up.
  std::vector<Move> moves(const Costs& costs) const;

 private:
  double mean_of(const auto& value) const;
  double prior_of(std::size_t group) const;
  bool is_bad(std::size_t group, std::size_t tried) const;
  Move stay(const Costs& costs) const;

  const Question& question_;
  const Evidence& evidence_;
  std::vector<std::size_t> tried_;
  Belief belief_;
  std::vector<std::vector<double>> rates_;  ///< the chance of each set of rates, given a group
};

}  // namespace krepro
