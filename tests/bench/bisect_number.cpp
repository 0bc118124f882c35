// Seeded searches for where a made-up number changed, at 120 s a boot and 10 s a trial.
#include <fmt/format.h>

#include <future>

#include "bisect_rivals.hpp"
#include "planners/bisect/model/measured/measured_assessment.hpp"

namespace krepro {
namespace {

constexpr std::size_t kCandidates = 64;

enum class Course { step, two_steps, drift };

struct Row {
  const char* name;
  double loss;
  SimulatedNumber noise;
  Course course = Course::step;
};

struct World {
  std::size_t culprit;
  SimulatedNumber number;
};

World make_world(const Row& row, std::mt19937_64& random) {
  const std::size_t first = 1 + random() % (kCandidates - 1);
  const std::size_t second = 1 + (first + random() % (kCandidates - 2)) % (kCandidates - 1);
  World world{row.course == Course::step && row.loss > 0 ? first : 0, row.noise};
  world.number.of_candidate = [=](std::size_t candidate) {
    if (row.course == Course::drift)
      return 100 * (1 - row.loss * static_cast<double>(candidate) / (kCandidates - 1));
    return 100 * (candidate >= first ? 1 - row.loss : 1) *
           (row.course == Course::two_steps && candidate >= second ? 1 - row.loss : 1);
  };
  return world;
}

struct Score {
  double minutes = 0, right = 0, wrong = 0, covered = 0;
};

Conclusion right_conclusion(const Row& row) {
  if (row.course == Course::step)
    return row.loss > 0 ? Conclusion::culprit : Conclusion::no_culprit;
  return row.course == Course::drift ? Conclusion::drift : Conclusion::several_steps;
}

Score run_krepro(const Row& row, std::size_t searches) {
  std::mt19937_64 random(2027);
  const Question question{.lineage = Lineage(kCandidates), .number = SoughtNumber()};
  const double share = 1 / static_cast<double>(searches);
  Score score;
  for (std::size_t i = 0; i < searches; ++i) {
    const World world = make_world(row, random);
    const auto [found, evidence, spent] = simulate(question, world.number, random);
    score.minutes += share * spent.count() / 60;
    if (found.conclusion == Conclusion::culprit &&
        found.suspects.front().candidate != world.culprit) {
      score.wrong += share;
    } else if (found.conclusion == right_conclusion(row)) {
      score.right += share;
      const Change change = found.change.value_or(Change());
      const double truth = change.before * world.number.of_candidate(kCandidates - 1) / 100;
      score.covered += change.least_after <= truth && truth <= change.most_after ? share : 0;
    }
  }
  return score;
}

/// Returns the sum of their mean minutes.
double print(const std::vector<Row>& rows, std::size_t searches) {
  std::vector<std::future<Score>> scores(rows.size());
  std::ranges::transform(rows, scores.begin(), [&](const Row& row) {
    return std::async(std::launch::async, run_krepro, row, searches);
  });
  fmt::print("{:<50}minutes   right  wrong culprit  interval holds\n",
             fmt::format("loss, between, within ({} searches a row)", searches));
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Score score = scores[i].get();
    fmt::print("{:<50}{:7.1f} {:6.1f}% {:13.1f}% {:14.1f}%\n", rows[i].name, score.minutes,
               100 * score.right, 100 * score.wrong, 100 * score.covered / score.right);
    sum += score.minutes;
  }
  return sum;
}

void print_rival(const char* name, RivalSearch (*rival)(const RivalJob&),
                 const std::vector<Row>& rows, std::size_t searches) {
  for (const bool boots_each_attempt : {false, true}) {
    fmt::print("{}, a boot for each {}:", name, boots_each_attempt ? "attempt" : "batch");
    for (const Row& row : rows) {
      std::mt19937_64 random(2027);
      Score score;
      for (std::size_t i = 0; i < searches; ++i) {
        const World world = make_world(row, random);
        const RivalSearch search = rival({world.number, kCandidates, boots_each_attempt, random});
        score.minutes += search.spent.count() / 60;
        score.right += search.culprits == std::vector{world.culprit} ? 100 : 0;
      }
      const auto count = static_cast<double>(searches);
      fmt::print("  {:.0f} min {:.1f}%", score.minutes / count, score.right / count);
    }
    fmt::print("\n");
  }
}

void time_a_step() {
  constexpr std::size_t kSize = 20'000;
  std::mt19937_64 random(1);
  const Question question{.lineage = Lineage(kSize), .number = SoughtNumber()};
  const SimulatedNumber number{[](std::size_t candidate) { return candidate < 12'345 ? 100 : 90; },
                               0.03, 0.02};
  Evidence evidence = simulate(question, number, random).evidence;
  evidence.boots.resize(evidence.boots.size() / 2);
  const auto start = std::chrono::steady_clock::now();
  const Assessment step = assess_number(question, evidence, {});
  fmt::print("A step among {} candidates, after {} boots ({}): {:.2f} s; goal under 1 s\n", kSize,
             evidence.boots.size(), name_of(step.conclusion),
             Seconds(std::chrono::steady_clock::now() - start).count());
}

void run_benchmark() {
  const std::vector<Row> rows = {
      {"15%, 1%, 2%", 0.15, {{}, 0.01, 0.02}},
      {"10%, 3%, 2%", 0.1, {{}, 0.03, 0.02}},
      {"5%, 3%, 3%", 0.05, {{}, 0.03, 0.03}},
      {"20%, 3%, 3%; 1 boot in 10 at half speed", 0.2, {{}, 0.03, 0.03, 0.1}}};
  fmt::print("In all {:.1f} minutes; goal at most 225, and 95% right in each\n", print(rows, 1000));
  print_rival("git bisect", git_bisect, rows, 1000);
  print_rival("Pinpoint", pinpoint, rows, 1000);
  print({{"none, 3%, 3%", 0, {{}, 0.03, 0.03}},
         {"none, 3%, 3%; 1 boot in 10 at half speed", 0, {{}, 0.03, 0.03, 0.1}},
         {"10% twice, 3%, 2%", 0.1, {{}, 0.03, 0.02}, Course::two_steps},
         {"20% in a drift, 3%, 2%", 0.2, {{}, 0.03, 0.02}, Course::drift},
         {"10% in a drift, 3%, 2%", 0.1, {{}, 0.03, 0.02}, Course::drift},
         {"30%, 10%, 5%", 0.3, {{}, 0.1, 0.05}},
         {"10%, 1%, 10%", 0.1, {{}, 0.01, 0.1}},
         {"50%, 3%, 3%; 1 boot in 10 at half speed", 0.5, {{}, 0.03, 0.03, 0.1}},
         {"10%, 2%, 2%; 3 boots in 10 are 30% slower", 0.1, {{}, 0.02, 0.02, 0.3, 0.7}},
         {"10%, 2%, 2%; 1 boot in 5 is 10% slower", 0.1, {{}, 0.02, 0.02, 0.2, 0.9}},
         {"10%, 3%, 2%; 1 trial in 10 at half speed", 0.1, {{}, 0.03, 0.02, 0, 0, 0.1}},
         {"10%, 3%, 2%; boots as Student's t with 3 degrees", 0.1, {{}, 0.03, 0.02, 0, 0, 0, 3}}},
        200);
  time_a_step();
}

}  // namespace
}  // namespace krepro

int main() { krepro::run_benchmark(); }
