// Whether the candidate differs from the baseline by more than boots differ from each other.
// docs/comparing/method.md gives the rules and their error rates.
#pragma once

#include "planners/compare/comparison.hpp"

namespace krepro {

/// `open` wants more boots. `suspected` has had all that it gets.
BOOST_DEFINE_ENUM_CLASS(Standing, cleared, open, suspected, worse)

/// Boots of each side, for a figure that is only noisy, for one that looks worse, and at most.
constexpr std::size_t kBootsForNoise = 8, kBootsForSuspicion = 14;
constexpr std::size_t kMaxBootsOfASide = 20;

/// One value from each boot, with a loss as a positive number of log units.
class FigureSamples {
 public:
  /// `figure` gives the direction and the scale. Each side has two values or more, in order.
  FigureSamples(const Figure& figure, const BySide<std::vector<double>>& values);

  /// `figure_count` is how many are compared in all, and `boots` what each side has had for it.
  Standing standing(std::size_t figure_count, std::size_t boots) const;

  /// These are a share of the baseline's speed, or for a figure with a least_change, in its unit.
  double loss() const { return as_shown(loss_); }
  std::pair<double, double> loss_interval() const;  ///< 95%
  /// That would have kept the answer from no-worse four times in five.
  double smallest_visible_loss(std::size_t figure_count) const;

  /// The side's typical value, and the half-width of its 95% interval.
  std::pair<double, double> estimate(Side side) const;

  /// To order losses of either scale.
  double severity() const { return loss_; }

 private:
  void pair_by_round();
  double as_shown(double loss) const;
  /// The chance of a loss that looks so far above `truth`, by Welch's or the paired t-test.
  double chance_above(double truth) const;
  double chance_by_rank() const;

  Figure figure_;
  BySide<std::vector<double>> costs_;
  std::vector<double> round_losses_;  ///< none unless the rounds are paired
  BySide<double> means_{}, squared_errors_{};
  double loss_ = 0, error_ = 0, freedom_ = 1;
};

/// In how many boots something went wrong, of those in which it could have.
struct Incidence {
  std::size_t seen = 0, boots = 0;
};

/// A grave symptom is one that a healthy system never shows, so that once is too often to clear.
Standing weigh_symptom(const BySide<Incidence>& incidence, bool is_grave, std::size_t boots);

}  // namespace krepro
