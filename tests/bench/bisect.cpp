// Seeded searches against made-up bugs, at 120 s a boot and 10 s a trial.
#include <fmt/format.h>

#include <future>

#include "planners/bisect/model/simulation.hpp"

namespace krepro {
namespace {

struct Row {
  std::size_t candidates;
  SimulatedBug bug;
  std::size_t searches;
  Costs costs{};
};

struct Score {
  double minutes = 0, right = 0, wrong = 0, stated = 0;
};

Score run(const Row& row) {
  std::mt19937_64 random(2026);
  const Question question{Lineage(row.candidates)};
  const double share = 1 / static_cast<double>(row.searches);
  Score score;
  for (std::size_t i = 0; i < row.searches; ++i) {
    const std::size_t culprit = 1 + random() % (row.candidates - 1);
    const SimulatedSearch search = simulate(question, culprit, row.bug, random, {}, row.costs);
    score.minutes += share * search.spent.count() / 60;
    score.stated += share * search.last.confidence;
    if (search.last.conclusion == Conclusion::culprit)
      (search.last.suspects.front().candidate == culprit ? score.right : score.wrong) += share;
  }
  return score;
}

/// Returns the sum of their mean minutes.
double print(const std::vector<Row>& rows) {
  std::vector<std::future<Score>> scores(rows.size());
  std::ranges::transform(rows, scores.begin(),
                         [](const Row& row) { return std::async(std::launch::async, run, row); });
  fmt::print(
      "candidates  rate  boots that can fail  stray  boot  searches  minutes  right  wrong  "
      "stated\n");
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [candidates, bug, searches, costs] = rows[i];
    const Score score = scores[i].get();
    fmt::print("{:10} {:5} {:20} {:6} {:5} {:9} {:8.1f} {:5.1f}% {:5.1f}% {:6.1f}%\n", candidates,
               bug.rate, bug.share, bug.stray, costs.boot.count(), searches, score.minutes,
               100 * score.right, 100 * score.wrong, 100 * score.stated);
    sum += score.minutes;
  }
  return sum;
}

/// Topic branches that fork from anywhere in the last 2,000 commits, and are merged back.
Parents busy_history(std::size_t size) {
  std::mt19937_64 random(1);
  Parents parents(1);
  for (std::size_t trunk = 0; parents.size() < size; trunk = parents.size() - 1) {
    parents.push_back({trunk - random() % std::min<std::size_t>(trunk + 1, 2000)});
    for (std::size_t left = random() % 30; left > 0; --left)
      parents.push_back({parents.size() - 1});
    parents.push_back({trunk, parents.size() - 1});
  }
  return parents;
}

void time_a_step() {
  const Parents parents = busy_history(20'000);
  std::mt19937_64 random(1);
  Evidence evidence =
      simulate({Lineage(parents.size(), parents)}, 12'345, {0.5, 0.5}, random).evidence;
  evidence.boots.pop_back();
  const auto start = std::chrono::steady_clock::now();
  const Assessment step = assess({Lineage(parents.size(), parents)}, evidence, {});
  fmt::print(
      "A step among {} commits, from scratch, after {} boots ({}): {:.2f} s; goal under 1 s\n",
      parents.size(), evidence.boots.size(), name_of(step.conclusion),
      Seconds(std::chrono::steady_clock::now() - start).count());
}

}  // namespace
}  // namespace krepro

int main() {
  using krepro::print;
  const double sum = print(
      {{64, {1, 1}, 2000}, {64, {0.3, 1}, 2000}, {64, {0.1, 1}, 2000}, {64, {0.5, 0.5}, 2000}});
  fmt::print(
      "In all {:.1f} minutes; goal at most 234, and 95% right in each. git-bayesect: 665\n\n", sum);
  print({{2, {0.3, 1}, 1000},
         {8, {1, 1}, 1000},
         {8, {0.1, 1}, 1000},
         {8, {0.5, 0.5}, 1000},
         {1000, {0.3, 1}, 200},
         {1000, {0.5, 0.5}, 200},
         {64, {0.7, 0.8}, 400},
         {64, {0.05, 1}, 400},
         {64, {1, 0.5}, 400},
         {64, {0.2, 0.5}, 400},
         {64, {0.5, 0.25}, 400}});
  fmt::print("\nGood candidates fail too. Goal: at most 5% wrong, and 80% named at six times.\n");
  const krepro::Costs no_reboot{krepro::Seconds(10), krepro::Seconds(10)};
  print({{64, {0.06, 1, 0.01}, 1000},
         {64, {0.12, 1, 0.02}, 400},
         {64, {0.3, 1, 0.05}, 400},
         {32, {0.3, 1, 0.05}, 1000, no_reboot},
         {64, {0.6, 1, 0.1}, 400},
         {64, {0.3, 1, 0.01}, 400},
         {64, {0.3, 1, 0.1}, 400},
         {64, {0.2, 1, 0.1}, 400},
         {64, {0.5, 0.5, 0.05}, 400},
         {64, {0.1, 1, 0.1}, 400}});
  krepro::time_a_step();
}
