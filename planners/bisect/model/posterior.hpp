// The belief over the culprit and the failure's rates, and what each next step would teach.
#pragma once

#include "planners/bisect/model/question.hpp"

namespace krepro {

struct Move {
  std::size_t candidate = 0;
  bool stays = false;  ///< in the boot that is up
  double bits_per_second = 0;
};

/// A hypothesis names the culprit. Candidate 0 stands for "all have the change", and one past the
/// last for "none has".
class Posterior {
 public:
  /// Both must outlive it.
  Posterior(const Question& question, const Evidence& evidence);

  double chance(std::size_t hypothesis) const {
    return groups_[group_of_[hypothesis]].chance_of_each;
  }

  /// Equal for hypotheses that no candidate tried so far tells apart.
  std::size_t group(std::size_t hypothesis) const { return group_of_[hypothesis]; }

  /// A fresh boot of each candidate, by index; then one more trial in the last, if it is up.
  std::vector<Move> moves(const Costs& costs) const;

 private:
  struct Group {
    double prior = 0;  ///< of each of its hypotheses
    std::size_t size = 0;
    std::vector<double> rates{};  ///< the chance of each set of rates, given the group
    double chance_of_each = 0;
  };

  void split_groups(const std::vector<std::vector<bool>>& bad_under);
  std::vector<bool> bad_under(std::size_t candidate) const;
  Move stay(const Costs& costs) const;

  const Question& question_;
  const Evidence& evidence_;
  std::vector<std::size_t> group_of_;
  std::vector<Group> groups_;
};

}  // namespace krepro
