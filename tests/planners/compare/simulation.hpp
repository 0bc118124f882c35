// Comparisons of a pair of Sparks, with made-up figures, judged by the real rules.
#pragma once

#include <random>

#include "planners/compare/assessment.hpp"

namespace krepro {

/// What owners have reported of Sparks, from boot to boot.
struct Noise {
  double spread = 0.03;         ///< of each figure by itself
  bool has_slow_state = false;  ///< in half of the boots, all of a test's figures take 94 for 63
  double stuck_boots = 0;       ///< the share that run at half speed
  double sticks_for_good = 0;   ///< the chance, at each boot, that all from then on do
  std::size_t stray_lines = 0;  ///< kinds of warning, each logged in some share of the boots
  double drift = 0;             ///< the spread of the speed's random step at each boot
};

/// What the candidate really has.
struct Planted {
  double loss = 0;           ///< in one figure of the sweep
  double failing_boots = 0;  ///< the share in which the soak fails
  bool fails_on_baseline_too = false;
};

struct Simulated {
  CompareState state;
  double minutes = 0;
};

class ComparisonSimulator {
 public:
  ComparisonSimulator(Noise noise, Planted planted, unsigned seed)
      : noise_(noise), planted_(planted), random_(seed) {}

  Simulated run() {
    const CompareRules rules{{}, kTests.size(), 0};
    // The first node tries the candidate alone, and at the end all go home.
    double seconds = 2 * kSecondsOfABoot;
    for (std::size_t round = 0;; ++round) {
      CompareState state = assess_boots(boots_, rules);
      if (!state.wanted) return {std::move(state), seconds / 60};
      for (const std::size_t turn : {round, round + 1})
        seconds += boot(turn % 2 == 0 ? kBaselineSide : kCandidateSide, *state.wanted);
    }
  }

 private:
  struct Test {
    const char* name;
    std::size_t figures;
    double seconds;  ///< estimated, since none has run on a Spark
  };
  static constexpr double kSecondsOfABoot = 120;
  static constexpr std::array<Test, 10> kTests = {{{"devices", 2, 5},
                                                   {"load-path", 13, 20},
                                                   {"sweep", 40, 15},
                                                   {"soak", 4, 32},
                                                   {"ledger", 9, 30},
                                                   {"nccl-sweep", 10, 15},
                                                   {"nccl-soak", 8, 36},
                                                   {"reg-mr", 0, 40},
                                                   {"fabric", 1, 10},
                                                   {"allreduce", 1, 30}}};

  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }

  double boot(Side side, const std::set<std::size_t>& tests) {
    BootEvidence& boot = boots_.emplace_back(BootEvidence{.side = side, .facts = {{}}});
    is_stuck_ |= happens(noise_.sticks_for_good);
    if (noise_.drift > 0) drifted_ *= std::lognormal_distribution(0.0, noise_.drift)(random_);
    const double speed = drifted_ * (is_stuck_ || happens(noise_.stuck_boots) ? 0.5 : 1);
    for (std::size_t line = 1; line <= noise_.stray_lines; ++line) {
      if (happens(static_cast<double>(line) / static_cast<double>(noise_.stray_lines + 1)))
        boot.symptoms.push_back(
            {.gravity = Gravity::warning, .name = std::to_string(line), .is_grave = false});
    }
    double seconds = kSecondsOfABoot;
    for (const std::size_t place : tests) {
      seconds += kTests.at(place).seconds;
      run_test(boot, place, speed * (noise_.has_slow_state && happens(0.5) ? 63.0 / 94 : 1));
    }
    return seconds;
  }

  void run_test(BootEvidence& boot, std::size_t place, double speed) {
    const Test& test = kTests.at(place);
    const Case tested{.pressure = PressureKind::none, .test = test.name};
    CaseEvidence& evidence = boot.cases.emplace_back(CaseEvidence{tested, place, 1});
    const bool is_candidate = boot.side == kCandidateSide;
    if (tested.test == "soak" && (is_candidate || planted_.fails_on_baseline_too) &&
        happens(planted_.failing_boots)) {
      std::swap(evidence.passed, evidence.failed);
      return boot.symptoms.push_back({Gravity::failure, "soak fails", "", test.name, tested});
    }
    std::lognormal_distribution<double> jitter(0, noise_.spread);
    for (std::size_t i = 0; i < test.figures; ++i) {
      const bool is_planted = is_candidate && tested.test == "sweep" && i == 0;
      evidence.figures.push_back(
          {.value = speed * jitter(random_) * (is_planted ? 1 - planted_.loss : 1), .bytes = i});
    }
  }

  Noise noise_;
  Planted planted_;
  std::mt19937 random_;
  std::vector<BootEvidence> boots_;
  bool is_stuck_ = false;
  double drifted_ = 1;
};

struct SimulatedRuns {
  std::map<CompareVerdict, int> verdicts;
  std::vector<double> minutes;  ///< in order of size
};

inline SimulatedRuns simulate_comparisons(const Noise& noise, const Planted& planted, int runs) {
  SimulatedRuns all;
  for (int run = 0; run < runs; ++run) {
    const Simulated one = ComparisonSimulator(noise, planted, static_cast<unsigned>(run)).run();
    ++all.verdicts[one.state.verdict];
    all.minutes.push_back(one.minutes);
  }
  std::ranges::sort(all.minutes);
  return all;
}

}  // namespace krepro
