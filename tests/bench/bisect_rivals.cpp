#include "bisect_rivals.hpp"

#include <array>
#include <boost/math/distributions/kolmogorov_smirnov.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <map>
#include <numbers>
#include <utility>

namespace krepro {
namespace {

using Values = std::vector<double>;
constexpr std::size_t kFirstAttempts = 10, kMostAttempts = 160;

/// Keeps `values` sorted.
void attempt(const RivalJob& job, std::size_t candidate, std::size_t count, Values& values,
             Seconds& spent) {
  double of_boot = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || job.boots_each_attempt)
      of_boot = job.number.boot(candidate, job.random), spent += Costs().boot;
    values.push_back(job.number.trial(of_boot, job.random));
    spent += Costs().trial;
  }
  std::ranges::sort(values);
}

double share_below(const Values& values, double limit) {
  return static_cast<double>(std::ranges::upper_bound(values, limit) - values.begin()) /
         static_cast<double>(values.size());
}

/// The smaller of Mann-Whitney's and Kolmogorov-Smirnov's. The values have no ties.
double p_value(const Values& one, const Values& other) {
  const auto n = static_cast<double>(one.size()), m = static_cast<double>(other.size());
  double wins = 0, gap = 0;
  for (const double value : one) wins += m * share_below(other, value);
  for (const Values* values : {&one, &other}) {
    for (const double value : *values)
      gap = std::max(gap, std::abs(share_below(one, value) - share_below(other, value)));
  }
  const double z = (std::abs(wins - n * m / 2) - 0.5) / std::sqrt(n * m * (n + m + 1) / 12);
  const double root = std::sqrt(n * m / (n + m));
  return std::min(std::erfc(z / std::numbers::sqrt2),
                  cdf(complement(boost::math::kolmogorov_smirnov_distribution<>(1),
                                 (root + 0.12 + 0.11 / root) * gap)));
}

/// The p above which two samples are the same: for 10, 20, 40, 80 and 160 attempts, from the row at
/// or below the change in interquartile ranges.
double p_of_same(double change, std::size_t attempts) {
  static const std::map<double, std::array<double, 5>> rows = {
      {0, {.970, .989, .958, .815, .238}},   {0.5, {.970, .925, .522, .064, .006}},
      {0.7, {.970, .579, .079, .003, .003}}, {1, {.571, .086, .003, .003, .003}},
      {1.5, {.076, .009, .009, .009, .009}}, {2, {.007, .007, .007, .007, .007}}};
  const auto column = static_cast<std::size_t>(std::log2(attempts / kFirstAttempts));
  return std::max(0.1, std::prev(rows.upper_bound(change))->second.at(column));
}

enum class Sameness { same, different, unknown };

Sameness compare(Values older, Values newer, double change, double p_of_different) {
  using boost::math::statistics::interquartile_range, boost::math::statistics::mean;
  if (mean(newer) > mean(older)) return Sameness::same;
  const double p = p_value(older, newer);
  if (p <= p_of_different) return Sameness::different;
  const double range = std::max({interquartile_range(older), interquartile_range(newer), 0.001});
  return p > p_of_same(change / range, (older.size() + newer.size()) / 2) ? Sameness::same
                                                                          : Sameness::unknown;
}

}  // namespace

RivalSearch git_bisect(const RivalJob& job) {
  std::size_t good = 0, bad = job.candidates - 1;
  const double threshold =
      std::midpoint(job.number.of_candidate(good), job.number.of_candidate(bad));
  Seconds spent{};
  while (bad - good > 1) {
    const std::size_t middle = std::midpoint(good, bad);
    Values values;
    attempt(job, middle, kFirstAttempts, values, spent);
    (boost::math::statistics::mean(values) < threshold ? bad : good) = middle;
  }
  return {{bad}, spent};
}

RivalSearch pinpoint(const RivalJob& job) {
  const double change = job.number.of_candidate(0) - job.number.of_candidate(job.candidates - 1);
  RivalSearch search;
  std::map<std::size_t, Values> tried;
  std::set<std::size_t> work = {0, job.candidates - 1};
  while (!work.empty() && tried.size() <= 60) {
    for (const std::size_t candidate : std::exchange(work, {})) {
      Values& values = tried[candidate];
      attempt(job, candidate, std::max(values.size(), kFirstAttempts), values, search.spent);
    }
    search.culprits.clear();
    for (auto older = tried.begin(), newer = std::next(older); newer != tried.end();
         older = newer++) {
      const Sameness found = compare(older->second, newer->second, change, 0.05);
      if (found == Sameness::different && newer->first - older->first > 1)
        work.insert(std::midpoint(older->first, newer->first));
      const std::size_t fewest = std::min(older->second.size(), newer->second.size());
      for (const auto& side : {older, newer}) {
        if (found == Sameness::unknown && side->second.size() == fewest && fewest < kMostAttempts)
          work.insert(side->first);
      }
      if (compare(older->second, newer->second, change, 0.01) == Sameness::different)
        search.culprits.push_back(newer->first);
    }
  }
  return search;
}

}  // namespace krepro
