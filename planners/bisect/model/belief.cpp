#include "planners/bisect/model/belief.hpp"

#include <algorithm>
#include <cmath>

namespace krepro {
namespace {

/// What is unknown now, less what may stay unknown at the confidence asked for.
double bits_to_learn(const Question& question, const Belief& belief) {
  const double sure = question.confidence;
  double bits = sure * std::log2(sure) + (1 - sure) * std::log2(1 - sure);
  for (std::size_t hypothesis = 0; hypothesis <= question.lineage.size(); ++hypothesis) {
    if (const double chance = belief.chance(hypothesis); chance > 0)
      bits -= chance * std::log2(chance);
  }
  return bits;
}

/// What does not build or boot comes in stretches, so one near a skipped candidate may well be too.
double chance_of_being_usable(const std::set<std::size_t>& skipped, std::size_t candidate) {
  const auto after = skipped.lower_bound(candidate);
  double distance = INFINITY;
  if (after != skipped.end()) distance = static_cast<double>(*after - candidate);
  if (after != skipped.begin())
    distance = std::min(distance, static_cast<double>(candidate - *std::prev(after)));
  const double reach =
      std::pow(2.0, static_cast<double>(std::min<std::size_t>(skipped.size(), 12)));
  return distance >= reach ? 1 : std::sqrt(distance / reach);
}

}  // namespace

std::vector<Suspect> leading_suspects(const Question& question, const Belief& belief,
                                      double enough) {
  std::vector<Suspect> suspects;
  for (std::size_t candidate = 1; candidate < question.lineage.size(); ++candidate)
    suspects.push_back({candidate, belief.chance(candidate)});
  std::ranges::stable_sort(suspects, std::greater<>(), &Suspect::chance);
  std::size_t needed = 0;
  for (double sum = 0; needed < suspects.size() && sum < enough;) sum += suspects[needed++].chance;
  suspects.resize(needed);
  return suspects;
}

Leaders leaders_with(std::size_t leader, const Question& question, const Evidence& evidence,
                     const Belief& belief) {
  const std::size_t size = question.lineage.size();
  Leaders group;
  std::size_t usable = 0;
  for (std::size_t hypothesis = 1; hypothesis < size; ++hypothesis) {
    if (belief.groups.of(hypothesis) != belief.groups.of(leader)) continue;
    group = {group.chance + belief.chance(hypothesis), group.count + 1};
    usable +=
        evidence.skipped.contains(hypothesis) || evidence.total(hypothesis).trials > 0 ? 0U : 1U;
    if (usable > 0) break;
  }
  return usable == 0 && group.count > 0 ? group : Leaders{belief.chance(leader), 1};
}

std::optional<Move> best_move(const std::vector<Move>& moves, const Evidence& evidence,
                              const Costs& costs, std::optional<std::size_t> only) {
  constexpr double kLeastBits = 1e-5;
  std::optional<Move> best;
  for (Move move : moves) {
    if (evidence.skipped.contains(move.candidate) ||
        move.candidate != only.value_or(move.candidate))
      continue;
    if (!evidence.skipped.empty() && !move.stays && evidence.total(move.candidate).trials == 0)
      move.bits_per_second *= chance_of_being_usable(evidence.skipped, move.candidate);
    if (!best || move.bits_per_second > best->bits_per_second) best = move;
  }
  return best && (only || best->bits_per_second * (costs.boot + costs.trial).count() > kLeastBits)
             ? best
             : std::nullopt;
}

Seconds time_to_learn(const Question& question, const Belief& belief, double bits_per_second,
                      const Costs& costs) {
  const Seconds by_information(bits_to_learn(question, belief) / std::max(bits_per_second, 1e-12));
  return std::clamp(by_information, costs.trial, 100 * (costs.boot + 10 * costs.trial));
}

}  // namespace krepro
