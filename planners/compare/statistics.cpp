#include "planners/compare/statistics.hpp"

#include <boost/math/distributions/hypergeometric.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>

#include "matrix/verdicts/slowdown.hpp"

namespace krepro {
namespace {

/// Without promotion to long double, which arm64 only emulates.
using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using StudentsT = boost::math::students_t_distribution<double, InDoubles>;

const double kLeastCost = -std::log(1 - kLeastLoss);
/// A figure is not cleared early unless a loss of a third is ruled out.
const double kLargeCost = std::log(1.5);

/// For all figures together. They are below 5% since the evidence is looked at after each round.
constexpr double kChanceOfWorse = 0.004, kChanceOfSuspected = 0.03;
/// Six boots of each side with no overlap. A machine with a fast and a slow state passes the
/// t-test far too often with fewer.
constexpr double kChanceByRank = 1.0 / 900;
/// With fewer rounds, their differences are too often alike by chance.
constexpr std::size_t kRoundsToPair = 6;

double half_width(double error, double freedom) {
  return quantile(StudentsT(freedom), 0.975) * error;
}

/// Wilcoxon's signed-rank test, exact and one-sided. A tie counts for the candidate.
double chance_by_signed_rank(std::vector<double> losses) {
  std::ranges::sort(losses, {}, [](double loss) { return std::pair(std::abs(loss), -loss); });
  std::size_t gains = 0;
  for (std::size_t rank = 1; rank <= losses.size(); ++rank)
    gains += losses[rank - 1] <= 0 ? rank : 0;
  std::vector<double> chances(gains + 1);
  chances.front() = std::pow(0.5, losses.size());
  for (std::size_t rank = 1; rank <= losses.size(); ++rank) {
    for (std::size_t at = gains; at >= rank; --at) chances[at] += chances[at - rank];
  }
  return std::accumulate(chances.begin(), chances.end(), 0.0);
}

/// Fisher's exact test, one-sided.
double chance_of_so_many(const BySide<Incidence>& sides) {
  const auto& [baseline, candidate] = sides;
  const auto as_count = [](std::size_t count) { return static_cast<unsigned>(count); };
  if (candidate.seen == 0 || baseline.seen == baseline.boots) return 1;
  const boost::math::hypergeometric_distribution<double, InDoubles> in_baseline(
      as_count(baseline.seen + candidate.seen), as_count(baseline.boots),
      as_count(baseline.boots + candidate.boots));
  return cdf(in_baseline, as_count(baseline.seen));
}

}  // namespace

FigureSamples::FigureSamples(const Figure& figure, const BySide<std::vector<double>>& values)
    : figure_(figure) {
  double shares = 0;
  for (const Side side : {kBaselineSide, kCandidateSide}) {
    for (const double value : values[side]) {
      const double scaled = figure.least_change > 0 ? value / figure.least_change * kLeastCost
                                                    : std::log(std::max(value, 1e-30));
      costs_[side].push_back(figure.better == Better::lower ? scaled : -scaled);
    }
    const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(costs_[side]);
    const auto count = static_cast<double>(costs_[side].size());
    means_[side] = mean;
    squared_errors_[side] = std::max(variance / count, 1e-12);
    shares += squared_errors_[side] * squared_errors_[side] / (count - 1);
  }
  loss_ = means_[kCandidateSide] - means_[kBaselineSide];
  error_ = std::sqrt(squared_errors_[kBaselineSide] + squared_errors_[kCandidateSide]);
  freedom_ = std::pow(error_, 4) / shares;
  pair_by_round();
}

/// A machine that drifts spreads each side's values, but hardly their difference within a round.
void FigureSamples::pair_by_round() {
  const auto& [baseline, candidate] = costs_;
  if (baseline.size() != candidate.size() || baseline.size() < kRoundsToPair) return;
  std::ranges::transform(candidate, baseline, std::back_inserter(round_losses_), std::minus());
  const auto rounds = static_cast<double>(round_losses_.size());
  const double error =
      std::sqrt(std::max(boost::math::statistics::sample_variance(round_losses_) / rounds, 1e-12));
  if (half_width(error, rounds - 1) >= half_width(error_, freedom_)) return;
  error_ = error;
  freedom_ = rounds - 1;
}

double FigureSamples::chance_above(double truth) const {
  return cdf(complement(StudentsT(freedom_), (loss_ - truth) / error_));
}

/// The Mann-Whitney test, exact and one-sided. A tie counts for the candidate.
double FigureSamples::chance_by_rank() const {
  const auto& [baseline, candidate] = costs_;
  std::size_t wins = 0;
  for (const double cost : candidate)
    wins += static_cast<std::size_t>(
        std::ranges::count_if(baseline, [&](double other) { return cost <= other; }));
  // The number of orders with each count of wins is a coefficient of a Gaussian binomial.
  std::vector<double> chances(wins + 1);
  chances.front() = 1;
  for (std::size_t i = 1; i <= candidate.size(); ++i) {
    const std::size_t top = baseline.size() + i;
    for (std::size_t at = wins; at >= top; --at) chances[at] -= chances[at - top];
    for (std::size_t at = i; at <= wins; ++at) chances[at] += chances[at - i];
    for (double& chance : chances) chance *= static_cast<double>(i) / static_cast<double>(top);
  }
  return std::accumulate(chances.begin(), chances.end(), 0.0);
}

Standing FigureSamples::standing(std::size_t figure_count, std::size_t boots) const {
  const auto figures = static_cast<double>(figure_count);
  if (loss_ >= kLeastCost) {
    // One stray boot can ruin the t-test, and ranks hardly notice it.
    const double by_rank = std::min(chance_by_rank(), chance_by_signed_rank(round_losses_));
    const double chance = std::min(chance_above(0), by_rank);
    if (chance < kChanceOfWorse / figures && by_rank < kChanceByRank) return Standing::worse;
    const bool is_halved = loss_ >= std::log(2) && chance < 0.05;
    const bool is_suspected = is_halved || chance < kChanceOfSuspected / figures;
    if (boots >= kMaxBootsOfASide) return is_suspected ? Standing::suspected : Standing::cleared;
    if (is_suspected || chance < (boots < kBootsForSuspicion ? 0.03 : 0.01)) return Standing::open;
    if (loss_ >= kLargeCost && chance < 0.15 && boots < kBootsForSuspicion) return Standing::open;
  }
  if (boots >= kBootsForNoise) return Standing::cleared;
  const bool looks_worse = loss_ >= 0.75 * kLeastCost && chance_above(0) < 0.15;
  return looks_worse || chance_above(kLargeCost) < 0.95 ? Standing::open : Standing::cleared;
}

double FigureSamples::as_shown(double loss) const {
  return figure_.least_change > 0 ? loss / kLeastCost * figure_.least_change : 1 - std::exp(-loss);
}

std::pair<double, double> FigureSamples::loss_interval() const {
  const double reach = half_width(error_, freedom_);
  return {as_shown(loss_ - reach), as_shown(loss_ + reach)};
}

double FigureSamples::smallest_visible_loss(std::size_t figure_count) const {
  const StudentsT now(freedom_), in_the_end(2 * kBootsForSuspicion - 2);
  const double boots =
      std::min<double>(static_cast<double>(costs_[kCandidateSide].size()), kBootsForSuspicion);
  const double last_error = error_ * std::sqrt(boots / kBootsForSuspicion);
  const double power = quantile(now, 0.85);
  const double sure =
      quantile(in_the_end, 1 - kChanceOfSuspected / static_cast<double>(figure_count));
  return as_shown(std::max({kLeastCost + power * error_, (quantile(now, 0.97) + power) * error_,
                            (sure + power) * last_error}));
}

std::pair<double, double> FigureSamples::estimate(Side side) const {
  const double mean = figure_.better == Better::lower ? means_[side] : -means_[side];
  const double reach =
      half_width(std::sqrt(squared_errors_[side]), static_cast<double>(costs_[side].size() - 1));
  if (figure_.least_change > 0) return {as_shown(mean), as_shown(reach)};
  return {std::exp(mean), std::exp(mean) * std::sinh(reach)};
}

Standing weigh_symptom(const BySide<Incidence>& incidence, bool is_grave, std::size_t boots) {
  const auto& [baseline, candidate] = incidence;
  const double chance = chance_of_so_many(incidence);
  if (!is_grave) {
    if (chance < kChanceByRank) return Standing::worse;
    const bool is_every_time = baseline.seen == 0 && candidate.seen == candidate.boots;
    if (boots < kBootsForSuspicion)
      return chance < 0.1 || is_every_time ? Standing::open : Standing::cleared;
    return chance < 0.02 ? Standing::suspected : Standing::cleared;
  }
  const bool is_new = baseline.seen == 0 && candidate.seen > 0;
  if (chance < 0.015 || (is_new && candidate.seen >= 4 && baseline.boots >= 4))
    return Standing::worse;
  if (!is_new && chance > 0.15) return Standing::cleared;
  // Each time that it is seen again earns it more boots.
  const std::size_t allowed = std::min(kMaxBootsOfASide, 4 + 6 * candidate.seen);
  return boots < allowed ? Standing::open : Standing::suspected;
}

}  // namespace krepro
