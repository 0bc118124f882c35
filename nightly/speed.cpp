#include "nightly/speed.hpp"

#include <fmt/format.h>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>

namespace krepro {
namespace {

constexpr double kLeastNightlyLoss = 0.15;
constexpr std::size_t kMaxBaselineNights = 30;
constexpr std::size_t kMinNightsForSpread = 3;

/// By the row's name, newest first.
using GoodResults = std::map<std::string, std::vector<const NightResult*>>;

GoodResults good_results(const Nights& nights, const NightJob& except) {
  GoodResults rows;
  for (auto night = nights.rbegin(); night != nights.rend(); ++night) {
    for (const NightJob& job : night->jobs) {
      if (&job == &except || job.tests_a_release()) continue;
      for (const NightResult& result : job.results) {
        if (is_good(result.grade) || (result.slower && night->speed_accepted))
          rows[result.name].push_back(&result);
      }
    }
    if (night->speed_accepted) break;
  }
  return rows;
}

/// How it falls short of those nights, if it does.
std::optional<std::string> shortfall(const NightFigure& figure,
                                     const std::vector<const NightResult*>& nights) {
  const double sign = figure.better == Better::higher ? 1 : -1;
  std::vector<double> speeds;
  for (const NightResult* night : nights) {
    const auto same = std::ranges::find(night->figures, figure.test, &NightFigure::test);
    if (same != night->figures.end() && same->unit == figure.unit && same->value > 0 &&
        speeds.size() < kMaxBaselineNights)
      speeds.push_back(sign * std::log(same->value));
  }
  if (speeds.empty() || figure.value < 0) return std::nullopt;
  const double usual = boost::math::statistics::mean(speeds);
  const double gap = usual - sign * std::log(figure.value);
  const double loss = 1 - std::exp(-gap);
  if (loss < kLeastNightlyLoss) return std::nullopt;
  const bool has_spread = speeds.size() >= kMinNightsForSpread;
  if (has_spread) {
    const auto count = static_cast<double>(speeds.size());
    const double error =
        std::sqrt(boost::math::statistics::sample_variance(speeds) * (1 + 1 / count));
    if (gap <= quantile(boost::math::students_t(count - 1), 0.95) * error) return std::nullopt;
  }
  return fmt::format("{} gave {:.3g}{}, {:.0f}% slower than the {:.3g} of {}{}", figure.test,
                     figure.value, figure.unit.empty() ? "" : ' ' + figure.unit, 100 * loss,
                     std::exp(sign * usual), count_of(speeds.size(), "good night"),
                     has_spread ? "" : " (too few to show their spread)");
}

std::optional<std::string> speed_doubt(const NightResult& result, const GoodResults& rows) {
  if (!rows.contains(result.name)) return std::nullopt;
  for (const NightFigure& figure : result.figures) {
    if (const auto how = figure.is_probes ? std::nullopt : shortfall(figure, rows.at(result.name)))
      return fmt::format(
          "{} with {}. One boot cannot settle that. If it is as you expect, run: krepro nightly "
          "accept-speed",
          *how, result.name);
  }
  return std::nullopt;
}

}  // namespace

void doubt_slower_results(NightJob& job, const Nights& nights) {
  if (job.tests_a_release()) return;
  const GoodResults rows = good_results(nights, job);
  for (NightResult& result : job.results) {
    if (result.grade != Grade::pass) continue;
    if (const auto doubt = speed_doubt(result, rows)) {
      result.grade = Grade::inconclusive;
      result.reason = *doubt;
      result.slower = true;
    }
  }
}

}  // namespace krepro
