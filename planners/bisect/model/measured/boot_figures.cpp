#include "planners/bisect/model/measured/boot_figures.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>

namespace krepro {
namespace {

/// The standard deviation within a boot, as a few wild trials leave it.
double usual_deviation(const std::vector<std::vector<double>>& boots) {
  constexpr double kMedianGapOfNormal = 0.954;
  std::vector<double> gaps;
  for (const std::vector<double>& levels : boots) {
    for (std::size_t i = 1; i < levels.size(); ++i)
      gaps.push_back(std::abs(levels[i] - levels[i - 1]));
  }
  const double usual = gaps.size() < 4 ? 0 : median_of(gaps) / kMedianGapOfNormal;
  return usual > 0 ? usual : INFINITY;
}

void drop_wild_trials(std::vector<double>& levels, double deviation) {
  if (levels.size() < 3) return;
  std::ranges::sort(levels);
  const double middle = levels[(levels.size() - 1) / 2];
  std::erase_if(levels, [&](double level) { return std::abs(level - middle) > 6 * deviation; });
}

}  // namespace

double median_of(std::vector<double> values) { return boost::math::statistics::median(values); }

LevelScale::LevelScale(const Evidence& evidence, bool higher_is_better)
    : sign_(higher_is_better ? -1 : 1) {
  bool all_positive = true;
  std::vector<double> sizes;
  for (const BootCounts& boot : evidence.boots) {
    for (const double value : boot.values) {
      all_positive = all_positive && value > 0;
      if (value != 0) sizes.push_back(std::abs(value));
    }
  }
  if (!all_positive) unit_ = sizes.empty() ? 1 : median_of(sizes);
}

double LevelScale::level(double value) const {
  constexpr double kFarthest = 1e6;
  return sign_ * (unit_ ? std::clamp(value / *unit_, -kFarthest, kFarthest) : std::log(value));
}

double LevelScale::value(double level) const {
  return unit_ ? sign_ * level * *unit_ : std::exp(sign_ * level);
}

BootFigures figures_by_boot(const Evidence& evidence, bool higher_is_better) {
  BootFigures figures{LevelScale(evidence, higher_is_better), evidence.tried()};
  std::vector<std::vector<double>> levels;
  for (const BootCounts& boot : evidence.boots) {
    for (double& each : levels.emplace_back(boot.values)) each = figures.scale.level(each);
  }
  const double deviation = usual_deviation(levels);
  std::vector<double> squares;
  for (std::vector<double>& own : levels) {
    drop_wild_trials(own, deviation);
    const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(own);
    const auto repeats = static_cast<double>(own.size() - 1);
    figures.boots.push_back(
        {place_in(figures.tried, evidence.boots[squares.size()].candidate), mean, repeats + 1});
    squares.push_back(own.size() > 1 ? repeats * variance : 0);
    figures.scatter += std::min(squares.back(), (repeats + 1) * 9 * deviation * deviation);
    figures.repeats += own.size() - 1;
  }
  figures.scatter /= static_cast<double>(std::max<std::size_t>(figures.repeats, 1));
  // A boot whose trials disagree counts for less, but a few that agree prove little.
  constexpr double kWorthOfUsual = 6;
  for (std::size_t i = 0; i < squares.size(); ++i) {
    BootFigure& boot = figures.boots[i];
    boot.scatter =
        (kWorthOfUsual * figures.scatter + squares[i]) / (kWorthOfUsual + boot.trials - 1);
  }
  return figures;
}

}  // namespace krepro
