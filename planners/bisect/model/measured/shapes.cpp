#include "planners/bisect/model/measured/shapes.hpp"

#include <map>
#include <utility>

#include "planners/bisect/model/measured/shape_fit.hpp"

namespace krepro {
namespace {

constexpr double kUsualSpread = 0.035;  ///< between boots, where the prior has its median
constexpr double kSpreadRatio = 1.5;    ///< from one guess at it to the next
constexpr double kNegligible = 10;      ///< in logs
constexpr double kLeastStepInDeviations = 1.1;

double prior_of_spread_below(double spread) {
  return 1 / (1 + std::pow(kUsualSpread / spread, 1.5));
}

/// Sums each shape over the guesses at the noise.
class ShapeSums : public ShapeSink {
 public:
  /// For the shapes that follow.
  void assume(const Noise& noise, double prior) { noise_ = noise, log_prior_ = std::log(prior); }

  void add(const Shape& shape, double log_weight) override {
    log_weight += log_prior_;
    recent_peak_ = std::max(recent_peak_, log_weight);
    if (log_weight < peak_ - kNegligible) return;
    peak_ = std::max(peak_, log_weight);
    parts_.push_back({shape, log_weight, noise_});
  }
  double least_log_weight() const override { return peak_ - kNegligible - log_prior_; }

  /// True if nothing that was added since the last call comes near the best.
  bool has_faded() { return std::exchange(recent_peak_, -HUGE_VAL) < peak_ - 0.7 * kNegligible; }

  void sum_into(Shapes& shapes) const {
    double total = 0;
    for (const Part& part : parts_) total += std::exp(part.log_weight - peak_);
    std::map<std::tuple<Answer, std::vector<std::size_t>, bool, bool>, Shape> sums;
    for (const auto& [shape, log_weight, noise] : parts_) {
      const double chance = std::exp(log_weight - peak_) / total;
      const auto& [first, second, third] = shape.levels;
      const bool has_two = shape.steps.size() == 2;
      Shape& sum = sums.try_emplace({shape.answer, shape.steps, has_two && first.mean < second.mean,
                                     has_two && second.mean < third.mean},
                                    shape)
                       .first->second;
      sum.chance += chance;
      for (std::size_t i = 0; i < sum.levels.size(); ++i)
        mix(sum.levels.at(i), shape.levels.at(i), chance / sum.chance);
      shapes.noise.between += chance * noise.between;
      shapes.noise.stuck += chance * noise.stuck;
    }
    for (auto& [key, shape] : sums) shapes.all.push_back(std::move(shape));
  }

 private:
  struct Part {
    Shape shape;
    double log_weight;
    Noise noise;
  };

  std::vector<Part> parts_;
  Noise noise_;
  double log_prior_ = 0, peak_ = -HUGE_VAL, recent_peak_ = -HUGE_VAL;
};

/// A smaller spread would change nothing beside the trials' own error. Nor is one assumed that
/// would make a step of every small difference between builds.
double least_spread(const BootFigures& figures, double usual_error) {
  std::vector<double> oldest, newest;
  for (const BootFigure& boot : figures.boots) {
    if (boot.tried == 0) oldest.push_back(boot.level);
    if (boot.tried == figures.tried.size() - 1) newest.push_back(boot.level);
  }
  const double apart = std::abs(std::ranges::min(newest) - std::ranges::min(oldest));
  return std::max({std::sqrt(usual_error) / 2, apart / 50, 1e-6});
}

/// How far each boot is behind the best of its candidate, least first.
std::vector<double> lags_of(const BootFigures& figures) {
  std::vector<double> best(figures.tried.size(), INFINITY), lags;
  for (const BootFigure& boot : figures.boots)
    best[boot.tried] = std::min(best[boot.tried], boot.level);
  lags.reserve(figures.boots.size());
  for (const BootFigure& boot : figures.boots) lags.push_back(boot.level - best[boot.tried]);
  std::ranges::sort(lags);
  return lags;
}

/// With their priors: few boots are stuck, many are, or many are by as much as some were seen to
/// be.
std::vector<std::pair<Noise, double>> ways_of_sticking(double between, double least_step,
                                                       double deviation,
                                                       const std::vector<double>& lags) {
  std::vector<std::pair<Noise, double>> ways = {{{between, 0.015, least_step}, 0.6},
                                                {{between, 0.17, least_step}, 0.4}};
  const std::vector<double> far(std::ranges::lower_bound(lags, 3.5 * deviation), lags.end());
  if (!far.empty()) ways.emplace_back(Noise{between, 0.28, least_step, median_of(far), 0.9}, 0.1);
  return ways;
}

}  // namespace

void mix(Level& into, const Level& other, double share) {
  const double off = other.mean - into.mean;
  into = {into.mean + share * off,
          (1 - share) * into.variance + share * other.variance + share * (1 - share) * off * off};
}

Shapes weigh_shapes(const Question& question, const BootFigures& figures, const Groups& groups) {
  Shapes shapes{.places = question.lineage.sum_over_ancestors([](std::size_t) { return 1.0; })};
  for (double& place : shapes.places)
    place = (place - 1) / static_cast<double>(shapes.places.size() - 1);
  std::vector<double> errors(figures.boots.size());
  std::ranges::transform(figures.boots, errors.begin(), &BootFigure::error);
  const double error = median_of(errors), least = least_spread(figures, error);
  const double sought = question.find_fix ? -1 : 1;
  const double known =
      figures.scale.is_log() ? std::abs(std::log(question.number->known_ratio)) : 0;

  const std::vector<double> lags = lags_of(figures);
  ShapeSums sums;
  const auto fits_badly = [&](double spread) {
    const double half_way = std::sqrt(kSpreadRatio);
    const double prior =
        prior_of_spread_below(spread * half_way) -
        (spread / kSpreadRatio < least ? 0 : prior_of_spread_below(spread / half_way));
    const double deviation = std::sqrt(spread * spread + error);
    const double least_step = std::max(kLeastStepInDeviations * deviation, known / 3);
    for (const auto& [noise, of_stuck] : ways_of_sticking(spread, least_step, deviation, lags)) {
      sums.assume(noise, prior * of_stuck);
      fit_steps(figures, groups, noise, sought, sums);
      // Among a few candidates, a drift is no more than several steps.
      if (question.lineage.size() > 4) fit_drift(figures, shapes.places, noise, sought, sums);
    }
    return sums.has_faded();
  };
  const double start = std::max(kUsualSpread, least);
  for (double spread = start; spread >= least && !fits_badly(spread);) spread /= kSpreadRatio;
  for (double spread = start * kSpreadRatio; !fits_badly(spread);) spread *= kSpreadRatio;
  sums.sum_into(shapes);
  return shapes;
}

}  // namespace krepro
