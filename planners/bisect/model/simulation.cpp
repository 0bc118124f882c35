#include "planners/bisect/model/simulation.hpp"

namespace krepro {

SimulatedSearch simulate(const Question& question, std::size_t culprit, SimulatedBug bug,
                         std::mt19937_64& random, Evidence evidence, Costs costs) {
  const auto happens = [&](double chance) {
    return std::generate_canonical<double, 53>(random) < chance;
  };
  Seconds spent{};
  bool can_fail = false;
  for (;;) {
    Assessment now = assess(question, evidence, costs);
    if (!now.next) return {std::move(now), std::move(evidence), spent};
    if (const std::size_t candidate = now.next->candidate; !now.next->stays) {
      const bool has_change =
          culprit < question.lineage.size() && question.lineage.ancestors(candidate)[culprit];
      can_fail = has_change != question.find_fix && happens(bug.share);
      evidence.boots.push_back({candidate});
      evidence.last_is_up = true;
      spent += costs.boot;
    }
    ++evidence.boots.back().trials;
    evidence.boots.back().failures += happens(can_fail ? bug.rate : bug.stray) ? 1U : 0U;
    spent += costs.trial;
  }
}

}  // namespace krepro
