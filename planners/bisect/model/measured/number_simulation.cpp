#include "planners/bisect/model/measured/number_simulation.hpp"

#include "planners/bisect/model/measured/measured_assessment.hpp"

namespace krepro {

double SimulatedNumber::boot(std::size_t candidate, std::mt19937_64& random) const {
  const double off = degrees > 0 ? std::student_t_distribution(degrees)(random)
                                 : std::normal_distribution()(random);
  return of_candidate(candidate) * std::exp(between * off) *
         (happens(stuck, random) ? stuck_speed : 1);
}

double SimulatedNumber::trial(double of_boot, std::mt19937_64& random) const {
  const double off = std::normal_distribution()(random);
  return of_boot * std::exp(within * off) * (happens(wild, random) ? 0.5 : 1);
}

SimulatedSearch simulate(const Question& question, const SimulatedNumber& number,
                         std::mt19937_64& random, Evidence evidence, Costs costs) {
  double of_boot = 0;
  return play_out(
      assess_number, question, std::move(evidence), costs,
      [&](std::size_t candidate) { of_boot = number.boot(candidate, random); },
      [&](BootCounts& boot) { boot.values.push_back(number.trial(of_boot, random)); });
}

}  // namespace krepro
