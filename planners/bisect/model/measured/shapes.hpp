// The belief over how a number runs along the candidates: flat, one step, two steps or a drift.
#pragma once

#include <array>

#include "planners/bisect/model/groups.hpp"
#include "planners/bisect/model/measured/noise.hpp"

namespace krepro {

struct Level {
  double mean = 0, variance = 0;
};

/// Makes `into` the mixture of which `other` is that share.
void mix(Level& into, const Level& other, double share);

/// What a search would answer if a shape were the true one. A step beside one that is over three
/// times its size is no reason to withhold the larger.
enum class Answer { flat, first_step, second_step, both_steps, drift, reversed };

struct Shape {
  Answer answer = Answer::flat;
  std::vector<std::size_t> steps{};  ///< the group that holds each
  std::array<Level, 3> levels{};     ///< around the steps in turn; for a drift, at the two ends
  double chance = 0;

  const Level& last_level() const { return levels.at(answer == Answer::drift ? 1 : steps.size()); }
};

struct Shapes {
  std::vector<Shape> all{};
  std::vector<double> places{};  ///< for each candidate, its share of a drift
  Noise noise{};                 ///< its mean
};

Shapes weigh_shapes(const Question& question, const BootFigures& figures, const Groups& groups);

}  // namespace krepro
