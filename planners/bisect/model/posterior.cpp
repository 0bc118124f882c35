#include "planners/bisect/model/posterior.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace krepro {
namespace {

/// A step is weighed as up to this many trials, ending at the first failure.
constexpr std::array<double, 6> kRuns = {1, 3, 6, 12, 24, 60};
using ByRun = std::array<double, kRuns.size()>;

/// The prior chance that not even the last candidate has the change.
constexpr double kDoubtOfLast = 0.02;

/// The most that a test may fail by itself, for krepro to say that it could not reproduce a bug.
constexpr double kRarely = 0.025;

/// What each run of trials gives, where each trial fails with one chance.
struct Runs {
  ByRun fails{}, trials{};

  explicit Runs(double rate) {
    for (std::size_t run = 0; run < kRuns.size(); ++run) {
      fails[run] = 1 - std::pow(1 - rate, kRuns[run]);
      trials[run] = fails[run] / rate;
    }
  }

  Runs() = default;
  void add(const Runs& other, double weight) {
    for (std::size_t run = 0; run < kRuns.size(); ++run) {
      fails[run] += weight * other.fails[run];
      trials[run] += weight * other.trials[run];
    }
  }
};

struct Rate {
  double value;
  double log_fail = std::log(value), log_pass = std::log1p(-value);
  Runs runs{value};

  double log_of(const BootCounts& boot) const {
    return static_cast<double>(boot.failures) * log_fail +
           static_cast<double>(boot.trials - boot.failures) * log_pass;
  }
};

struct Rates {
  Rate in_bad_boot;
  double share;  ///< of a bad candidate's boots that can fail
  Rate stray;    ///< in any other boot
  double log_prior;

  /// The chance that this boot of a bad candidate is one that can fail, and the log of how much
  /// likelier its counts are than from a good candidate.
  std::pair<double, double> weigh(const BootCounts& boot) const {
    const double ratio =
        share * std::exp(std::clamp(in_bad_boot.log_of(boot) - stray.log_of(boot), -500.0, 500.0));
    return {ratio / (ratio + (1 - share)), std::log(ratio + (1 - share))};
  }
};

struct RateRow {
  double rate, weight;
  double some_boots_immune;  ///< a bug that is rare in both ways would seldom have been noticed
};
using Weighted = std::initializer_list<std::pair<double, double>>;

/// `least_ratio` is of a bad candidate's failures to the strays.
std::vector<Rates> make_grid(std::initializer_list<RateRow> rows, Weighted strays,
                             double least_ratio) {
  std::vector<Rates> rates;
  for (const auto& [rate, weight, immune] : rows) {
    for (const auto& [share, of_share] : Weighted{
             {0.2, 0.42 * immune}, {0.45, 0.5 * immune}, {0.75, 0.08 * immune}, {1, 1 - immune}}) {
      for (const auto& [stray, of_stray] : strays) {
        if (rate * share >= least_ratio * stray)
          rates.push_back({{rate}, share, {stray}, std::log(weight * of_share * of_stray)});
      }
    }
  }
  return rates;
}

/// Chosen with ./dev bench, so that the stated confidence holds for the slowest bugs too.
const std::vector<Rates>& grid_for(FailurePrior prior) {
  static const std::vector<Rates> flaky = make_grid(
      {{0.025, 0.003, 0.2},
       {0.055, 0.036, 0.2},
       {0.1, 0.21, 0.14},
       {0.15, 0.06, 0.4},
       {0.22, 0.11, 0.6},
       {0.33, 0.1, 0.5},
       {0.5, 0.22, 0.8},
       {0.65, 0.05, 0.5},
       {0.8, 0.05, 0.8},
       {0.995, 0.25, 0.55}},
      {{0.001, 0.8}, {0.01, 0.09}, {0.022, 0.1}, {0.05, 0.14}, {0.075, 0.03}, {0.105, 0.1}}, 1.4);
  static const std::vector<Rates> steady = make_grid({{0.02, 0.01, 0.2},
                                                      {0.05, 0.04, 0.2},
                                                      {0.1, 0.16, 0.2},
                                                      {0.25, 0.2, 0.6},
                                                      {0.5, 0.27, 0.8},
                                                      {0.8, 0.07, 0.8},
                                                      {0.995, 0.25, 0.55}},
                                                     {{0.001, 0.97}, {0.02, 0.03}}, 4);
  return prior == FailurePrior::flaky_test ? flaky : steady;
}

double entropy(double chance) {
  return chance <= 0 || chance >= 1
             ? 0
             : -chance * std::log2(chance) - (1 - chance) * std::log2(1 - chance);
}

/// Turns logs into chances that sum to one, and returns the log of what they summed to.
double normalise_logs(std::vector<double>& logs) {
  const double top = std::ranges::max(logs);
  for (double& each : logs) each = each < top - 40 ? 0 : std::exp(each - top);
  const double sum = std::reduce(logs.begin(), logs.end());
  for (double& each : logs) each /= sum;
  return top + std::log(sum);
}

/// A step's outcome, summed over hypotheses by their chances.
struct Forecast {
  Runs runs;
  ByRun noise{};  ///< the entropy that is left once the culprit is known

  Forecast() = default;
  Forecast(const Runs& given, double chance) {
    runs.add(given, chance);
    for (std::size_t run = 0; run < kRuns.size(); ++run)
      noise[run] = chance * entropy(given.fails[run]);
  }

  Forecast& add(const Forecast& other, double times) {
    runs.add(other.runs, times);
    for (std::size_t run = 0; run < kRuns.size(); ++run) noise[run] += times * other.noise[run];
    return *this;
  }
  Forecast& operator+=(const Forecast& other) { return add(other, 1); }

  /// The information on the culprit for each second, at the best length of run.
  double bits_per_second(Seconds first, Seconds each) const {
    double best = 0;
    for (std::size_t run = 0; run < kRuns.size(); ++run)
      best = std::max(best, (entropy(runs.fails[run]) - noise[run]) /
                                (first + runs.trials[run] * each).count());
    return best;
  }
};

/// `can_fail` gives, for a set of rates, the chance that the boot is one that can.
Forecast forecast(const std::vector<Rates>& grid, const std::vector<double>& rates, double chance,
                  const auto& can_fail) {
  Runs runs;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (rates[i] < 1e-6) continue;
    runs.add(grid[i].in_bad_boot.runs, rates[i] * can_fail(i));
    runs.add(grid[i].stray.runs, rates[i] * (1 - can_fail(i)));
  }
  return {runs, chance};
}

}  // namespace

/// Of each hypothesis in it.
double Posterior::prior_of(std::size_t group) const {
  const std::size_t size = question_.lineage.size();
  // In a short list either end is as much in doubt as any candidate, and so has to be tried.
  const double even = 1 / static_cast<double>(size + 1);
  const double first = std::max(question_.doubt_of_first, even);
  const double last = std::min(std::max(kDoubtOfLast, even), (1 - first) / 2);
  return group == belief_.groups.of(0)      ? first
         : group == belief_.groups.of(size) ? last
                                            : (1 - first - last) / static_cast<double>(size - 1);
}

bool Posterior::is_bad(std::size_t group, std::size_t tried) const {
  return belief_.groups.changed(group)[tried] != question_.find_fix;
}

Posterior::Posterior(const Question& question, const Evidence& evidence)
    : question_(question),
      evidence_(evidence),
      tried_(evidence.tried()),
      belief_{Groups(question.lineage, tried_)} {
  const std::vector<Rates>& grid = grid_for(question_.prior);
  // In logs: the counts if every candidate were good, and what each adds by being bad.
  std::vector<double> all_good(grid.size());
  std::ranges::transform(grid, all_good.begin(),
                         [](const Rates& rates) { return rates.log_prior; });
  std::vector<std::vector<double>> if_bad(tried_.size(), std::vector<double>(grid.size()));
  std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> weighed;  // by their counts
  for (const BootCounts& boot : evidence.boots) {
    std::vector<double>& logs = weighed[{boot.trials, boot.failures}];
    while (logs.size() < grid.size()) logs.push_back(grid[logs.size()].weigh(boot).second);
    std::vector<double>& sums = if_bad[place_in(tried_, boot.candidate)];
    for (std::size_t i = 0; i < grid.size(); ++i) {
      all_good[i] += grid[i].stray.log_of(boot);
      sums[i] += logs[i];
    }
  }

  const Groups& groups = belief_.groups;
  std::vector<double>& chances = belief_.chance_of_each;
  for (std::size_t group = 0; group < groups.count(); ++group) {
    std::vector<double>& rates = rates_.emplace_back(all_good);
    for (std::size_t tried = 0; tried < tried_.size(); ++tried) {
      if (is_bad(group, tried))
        std::ranges::transform(rates, if_bad[tried], rates.begin(), std::plus<>());
    }
    // Where all fail alike and often, that is "all are bad", not "none is, and the test is flaky".
    if (group == groups.of(question.find_fix ? 0 : question.lineage.size())) {
      for (std::size_t i = 0; i < rates.size(); ++i)
        rates[i] = grid[i].stray.value > kRarely ? -HUGE_VAL : rates[i];
    }
    chances.push_back(normalise_logs(rates) +
                      std::log(prior_of(group) * static_cast<double>(groups.size(group))));
  }
  normalise_logs(chances);
  for (std::size_t group = 0; group < groups.count(); ++group)
    chances[group] /= static_cast<double>(groups.size(group));
}

double Posterior::mean_of(const auto& value) const {
  const std::vector<Rates>& grid = grid_for(question_.prior);
  double sum = 0;
  for (std::size_t group = 0; group < rates_.size(); ++group) {
    const double chance =
        belief_.chance_of_each[group] * static_cast<double>(belief_.groups.size(group));
    for (std::size_t i = 0; i < grid.size(); ++i) sum += chance * rates_[group][i] * value(grid[i]);
  }
  return sum;
}

double Posterior::caution() const {
  if (question_.prior == FailurePrior::steady_test) return 1;
  return mean_of([](const Rates& rates) {
    if (rates.in_bad_boot.value < 8 * rates.stray.value) return 5.0;
    return rates.in_bad_boot.value < 0.06 || rates.share < 0.5 ? 1.6 : 1;
  });
}

Move Posterior::stay(const Costs& costs) const {
  const std::vector<Rates>& grid = grid_for(question_.prior);
  const BootCounts& boot = evidence_.boots.back();
  std::vector<double> can_fail(grid.size());
  std::ranges::transform(grid, can_fail.begin(),
                         [&](const Rates& rates) { return rates.weigh(boot).first; });
  Forecast all;
  for (std::size_t group = 0; group < rates_.size(); ++group) {
    const double weight = is_bad(group, place_in(tried_, boot.candidate)) ? 1 : 0;
    all.add(forecast(grid, rates_[group], belief_.chance_of_each[group],
                     [&](std::size_t i) { return weight * can_fail[i]; }),
            static_cast<double>(belief_.groups.size(group)));
  }
  // Looking one step ahead undervalues it, since leaving too soon often costs a reboot to come
  // back. That holds most where every boot is like every other.
  const double alike = mean_of([](const Rates& rates) { return rates.share == 1 ? 1 : 0; });
  const double worth = question_.prior == FailurePrior::steady_test ? 1.5 : 1.4 + alike * alike;
  return {boot.candidate, true, worth * all.bits_per_second({}, costs.trial)};
}

std::vector<Move> Posterior::moves(const Costs& costs) const {
  const std::vector<Rates>& grid = grid_for(question_.prior);
  Forecast without_change;
  std::vector<Forecast>
      gained;  // by each hypothesis of a group, where the candidate has its change
  for (std::size_t group = 0; group < rates_.size(); ++group) {
    const double chance = belief_.chance_of_each[group];
    Forecast with =
        forecast(grid, rates_[group], chance, [&](std::size_t i) { return grid[i].share; });
    Forecast without = forecast(grid, rates_[group], chance, [](std::size_t) { return 0.0; });
    if (question_.find_fix) std::swap(with, without);
    without_change.add(without, static_cast<double>(belief_.groups.size(group)));
    gained.push_back(with.add(without, -1));
  }
  std::vector<Move> moves;
  for (Forecast& each :
       question_.lineage.sum_over_ancestors([&](std::size_t ancestor) -> const Forecast& {
         return gained[belief_.groups.of(ancestor)];
       }))
    moves.push_back({moves.size(), false,
                     each.add(without_change, 1).bits_per_second(costs.boot, costs.trial)});
  if (evidence_.last_is_up) moves.push_back(stay(costs));
  return moves;
}

}  // namespace krepro
