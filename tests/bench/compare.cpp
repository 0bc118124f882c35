// How often a comparison is right, and how long it takes: bench-compare [RUNS OF EACH ROW]
#include <fmt/format.h>

#include "tests/planners/compare/simulation.hpp"

int main(int argc, char** argv) {
  using namespace krepro;
  const int runs = argc > 1 ? std::atoi(argv[1]) : 1000;
  const Noise quiet{.stray_lines = 3};
  const Noise all{0.05, true, 0.1, 0.02, 10};
  const Noise drifting{.spread = 0.05, .stray_lines = 3, .drift = 0.25};
  struct Row {
    const char* name;
    Noise noise;
    Planted planted;
  };
  fmt::print(
      "| Candidate, and noise | no-worse | inconclusive | worse | median minutes | 90th percentile "
      "|\n|---|---|---|---|---|---|\n");
  for (const auto& [name, noise, planted] : std::vector<Row>{
           {"the same, 3% spread", quiet, {}},
           {"the same, 5% spread", {.spread = 0.05, .stray_lines = 3}, {}},
           {"the same, 10% spread", {.spread = 0.1, .stray_lines = 3}, {}},
           {"the same, with a slow state", {.has_slow_state = true, .stray_lines = 3}, {}},
           {"the same, 1 boot in 10 stuck", {.stuck_boots = 0.1, .stray_lines = 3}, {}},
           {"the same, sticking for good", {.sticks_for_good = 0.1, .stray_lines = 3}, {}},
           {"the same, every kind of noise", all, {}},
           {"the same, drifting", drifting, {}},
           {"the same, where both fail 1 boot in 3", quiet, {0, 1.0 / 3, true}},
           {"one figure 20% worse, 3% spread", quiet, {0.2}},
           {"one figure 35% worse, 10% spread", {.spread = 0.1, .stray_lines = 3}, {0.35}},
           {"one figure 50% worse, every kind of noise", all, {0.5}},
           {"one figure 35% worse, drifting", drifting, {0.35}},
           {"fails 1 boot in 2", quiet, {0, 0.5}},
           {"fails 1 boot in 4", quiet, {0, 0.25}}}) {
    SimulatedRuns seen = simulate_comparisons(noise, planted, runs);
    fmt::print("| {} | {} | {} | {} | {:.0f} | {:.0f} |\n", name,
               seen.verdicts[CompareVerdict::no_worse], seen.verdicts[CompareVerdict::inconclusive],
               seen.verdicts[CompareVerdict::worse], seen.minutes.at(seen.minutes.size() / 2),
               seen.minutes.at(seen.minutes.size() * 9 / 10));
    std::fflush(stdout);
  }
}
