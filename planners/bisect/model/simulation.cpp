#include "planners/bisect/model/simulation.hpp"

namespace krepro {

bool happens(double chance, std::mt19937_64& random) {
  return std::generate_canonical<double, 53>(random) < chance;
}

SimulatedSearch play_out(decltype(assess)& assessor, const Question& question, Evidence evidence,
                         const Costs& costs, const std::function<void(std::size_t)>& boot,
                         const std::function<void(BootCounts&)>& trial) {
  Seconds spent{};
  for (;;) {
    Assessment now = assessor(question, evidence, costs);
    if (!now.next || evidence.boots.size() >= kMaxSearchBoots)
      return {std::move(now), std::move(evidence), spent};
    if (!now.next->stays) {
      boot(now.next->candidate);
      evidence.boots.push_back({now.next->candidate});
      evidence.last_is_up = true;
      spent += costs.boot;
    }
    ++evidence.boots.back().trials;
    trial(evidence.boots.back());
    spent += costs.trial;
  }
}

SimulatedSearch simulate(const Question& question, std::size_t culprit, SimulatedBug bug,
                         std::mt19937_64& random, Evidence evidence, Costs costs) {
  bool can_fail = false;
  return play_out(
      assess, question, std::move(evidence), costs,
      [&](std::size_t candidate) {
        const bool has_change =
            culprit < question.lineage.size() && question.lineage.ancestors(candidate)[culprit];
        can_fail = has_change != question.find_fix && happens(bug.share, random);
      },
      [&](BootCounts& boot) {
        boot.failures += happens(can_fail ? bug.rate : bug.stray, random) ? 1U : 0U;
      });
}

}  // namespace krepro
