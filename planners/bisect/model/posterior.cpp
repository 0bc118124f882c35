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
  double prior;

  /// The chance that this boot of a bad candidate is one that can fail, and the log of how much
  /// likelier its counts are than from a good candidate.
  std::pair<double, double> weigh(const BootCounts& boot) const {
    const double ratio =
        share * std::exp(std::clamp(in_bad_boot.log_of(boot) - stray.log_of(boot), -500.0, 500.0));
    return {ratio / (ratio + (1 - share)), std::log(ratio + (1 - share))};
  }
};

/// The prior, chosen with ./dev bench so that the stated confidence holds for the slowest bugs too.
const std::vector<Rates>& grid() {
  struct Row {
    double rate, weight;
    double some_boots_immune;  ///< a bug that is rare in both ways would seldom have been noticed
  };
  static constexpr std::array<Row, 7> kRates{{{0.02, 0.01, 0.2},
                                              {0.05, 0.04, 0.2},
                                              {0.1, 0.16, 0.2},
                                              {0.25, 0.2, 0.6},
                                              {0.5, 0.27, 0.8},
                                              {0.8, 0.07, 0.8},
                                              {0.995, 0.25, 0.55}}};
  static const std::vector<Rates> all = [] {
    using Weighted = std::initializer_list<std::pair<double, double>>;
    std::vector<Rates> rates;
    for (const auto& [rate, weight, immune] : kRates) {
      for (const auto& [share, of_share] : Weighted{{0.2, 0.42 * immune},
                                                    {0.45, 0.5 * immune},
                                                    {0.75, 0.08 * immune},
                                                    {1, 1 - immune}}) {
        for (const auto& [stray, of_stray] : Weighted{{0.001, 0.97}, {0.02, 0.03}}) {
          if (rate * share >= 4 * stray)
            rates.push_back({{rate}, share, {stray}, weight * of_share * of_stray});
        }
      }
    }
    return rates;
  }();
  return all;
}

double entropy(double chance) {
  return chance <= 0 || chance >= 1
             ? 0
             : -chance * std::log2(chance) - (1 - chance) * std::log2(1 - chance);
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
Forecast forecast(const std::vector<double>& rates, double chance, const auto& can_fail) {
  Runs runs;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    runs.add(grid()[i].in_bad_boot.runs, rates[i] * can_fail(i));
    runs.add(grid()[i].stray.runs, rates[i] * (1 - can_fail(i)));
  }
  return {runs, chance};
}

}  // namespace

/// By hypothesis, whether that candidate would be bad.
std::vector<bool> Posterior::bad_under(std::size_t candidate) const {
  std::vector<bool> has_change = question_.lineage.ancestors(candidate);
  has_change.push_back(false);
  if (question_.find_fix) has_change.flip();
  return has_change;
}

void Posterior::split_groups(const std::vector<std::vector<bool>>& bad_under) {
  const std::size_t size = question_.lineage.size();
  group_of_.assign(size + 1, 1);
  group_of_.front() = 0;
  group_of_.back() = 2;
  std::size_t count = 3;
  for (const std::vector<bool>& is_bad : bad_under) {
    std::vector<std::size_t> renamed(2 * count, SIZE_MAX);
    count = 0;
    for (std::size_t hypothesis = 0; hypothesis <= size; ++hypothesis) {
      std::size_t& name = renamed[2 * group_of_[hypothesis] + (is_bad[hypothesis] ? 1 : 0)];
      if (name == SIZE_MAX) name = count++;
      group_of_[hypothesis] = name;
    }
  }
  // In a short list either end is as much in doubt as any candidate, and so has to be tried.
  const double even = 1 / static_cast<double>(size + 1);
  const double first = std::max(question_.doubt_of_first, even);
  const double last = std::min(std::max(kDoubtOfLast, even), (1 - first) / 2);
  groups_.assign(count, {(1 - first - last) / static_cast<double>(size - 1)});
  groups_[group_of_.front()].prior = first;
  groups_[group_of_.back()].prior = last;
  for (const std::size_t group : group_of_) ++groups_[group].size;
}

Posterior::Posterior(const Question& question, const Evidence& evidence)
    : question_(question), evidence_(evidence) {
  // In logs: the counts if every candidate were good, and what each adds by being bad.
  std::vector<double> all_good(grid().size());
  std::ranges::transform(grid(), all_good.begin(),
                         [](const Rates& rates) { return std::log(rates.prior); });
  std::map<std::size_t, std::vector<double>> if_bad;
  for (const BootCounts& boot : evidence.boots) {
    std::vector<double>& sums = if_bad.try_emplace(boot.candidate, grid().size()).first->second;
    for (std::size_t i = 0; i < grid().size(); ++i) {
      all_good[i] += grid()[i].stray.log_of(boot);
      sums[i] += grid()[i].weigh(boot).second;
    }
  }
  std::vector<std::vector<bool>> bad;
  bad.reserve(if_bad.size());
  for (const auto& [candidate, sums] : if_bad) bad.push_back(bad_under(candidate));
  split_groups(bad);

  std::vector<double> logs(groups_.size());
  for (std::size_t hypothesis = 0; hypothesis < group_of_.size(); ++hypothesis) {
    std::vector<double>& rates = groups_[group_of_[hypothesis]].rates;
    if (!rates.empty()) continue;
    rates = all_good;
    auto is_bad = bad.begin();
    for (const auto& [candidate, sums] : if_bad) {
      if ((*is_bad++)[hypothesis])
        std::ranges::transform(rates, sums, rates.begin(), std::plus<>());
    }
    const double top = std::ranges::max(rates);
    for (double& rate : rates) rate = std::exp(rate - top);
    const double sum = std::reduce(rates.begin(), rates.end());
    for (double& rate : rates) rate /= sum;
    logs[group_of_[hypothesis]] = top + std::log(sum);
  }
  const double top = std::ranges::max(logs);
  double sum = 0;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    groups_[i].chance_of_each = groups_[i].prior * std::exp(logs[i] - top);
    sum += groups_[i].chance_of_each * static_cast<double>(groups_[i].size);
  }
  for (Group& group : groups_) group.chance_of_each /= sum;
}

Move Posterior::stay(const Costs& costs) const {
  const BootCounts& boot = evidence_.boots.back();
  std::vector<double> can_fail(grid().size());
  std::ranges::transform(grid(), can_fail.begin(),
                         [&](const Rates& rates) { return rates.weigh(boot).first; });
  const std::vector<bool> is_bad = bad_under(boot.candidate);
  std::vector<bool> is_counted(groups_.size());
  Forecast all;
  for (std::size_t hypothesis = 0; hypothesis < group_of_.size(); ++hypothesis) {
    const Group& group = groups_[group_of_[hypothesis]];
    if (is_counted[group_of_[hypothesis]]) continue;
    is_counted[group_of_[hypothesis]] = true;
    const double weight = is_bad[hypothesis] ? 1 : 0;
    all.add(forecast(group.rates, group.chance_of_each,
                     [&](std::size_t i) { return weight * can_fail[i]; }),
            static_cast<double>(group.size));
  }
  // Looking one step ahead undervalues it, since leaving too soon often costs a reboot to come
  // back.
  constexpr double kWorthOfStaying = 1.5;
  return {boot.candidate, true, kWorthOfStaying * all.bits_per_second({}, costs.trial)};
}

std::vector<Move> Posterior::moves(const Costs& costs) const {
  Forecast without_change;
  std::vector<Forecast>
      gained;  // by each hypothesis of a group, where the candidate has its change
  for (const Group& group : groups_) {
    Forecast with =
        forecast(group.rates, group.chance_of_each, [](std::size_t i) { return grid()[i].share; });
    Forecast without = forecast(group.rates, group.chance_of_each, [](std::size_t) { return 0.0; });
    if (question_.find_fix) std::swap(with, without);
    without_change.add(without, static_cast<double>(group.size));
    gained.push_back(with.add(without, -1));
  }
  std::vector<Move> moves;
  for (Forecast& each : question_.lineage.sum_over_ancestors(
           [&](std::size_t ancestor) -> const Forecast& { return gained[group_of_[ancestor]]; }))
    moves.push_back({moves.size(), false,
                     each.add(without_change, 1).bits_per_second(costs.boot, costs.trial)});
  if (evidence_.last_is_up) moves.push_back(stay(costs));
  return moves;
}

}  // namespace krepro
