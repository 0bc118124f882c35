#include "planners/bisect/model/assessment.hpp"

#include <cmath>

namespace krepro {
namespace {

/// No answer rests on one failure, which may have been a stray.
constexpr std::size_t kFailuresToConvict = 2;

std::vector<Suspect> leading_suspects(const Question& question, const Posterior& posterior) {
  std::vector<Suspect> suspects;
  for (std::size_t candidate = 1; candidate < question.lineage.size(); ++candidate)
    suspects.push_back({candidate, posterior.chance(candidate)});
  std::ranges::stable_sort(suspects, std::greater<>(), &Suspect::chance);
  std::size_t needed = 0;
  for (double sum = 0; needed < suspects.size() && sum < question.confidence;)
    sum += suspects[needed++].chance;
  suspects.resize(needed);
  return suspects;
}

/// What is unknown now, less what may stay unknown at the confidence asked for.
double bits_to_learn(const Question& question, const Posterior& posterior) {
  const double sure = question.confidence;
  double bits = sure * std::log2(sure) + (1 - sure) * std::log2(1 - sure);
  for (std::size_t hypothesis = 0; hypothesis <= question.lineage.size(); ++hypothesis) {
    if (const double chance = posterior.chance(hypothesis); chance > 0)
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

std::optional<Move> best_move(const Posterior& posterior, const Evidence& evidence,
                              const Costs& costs, std::optional<std::size_t> only) {
  constexpr double kLeastBits = 1e-5;
  std::optional<Move> best;
  for (Move move : posterior.moves(costs)) {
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

/// Of the hypotheses that nothing which can still be tried tells apart from the leader.
struct Leaders {
  double chance = 0;
  std::size_t count = 0;
};

Leaders leaders_with(std::size_t leader, const Question& question, const Evidence& evidence,
                     const Posterior& posterior) {
  const std::size_t size = question.lineage.size();
  Leaders group;
  std::size_t usable = 0;
  for (std::size_t hypothesis = 1; hypothesis < size; ++hypothesis) {
    if (posterior.group(hypothesis) != posterior.group(leader)) continue;
    group = {group.chance + posterior.chance(hypothesis), group.count + 1};
    usable +=
        evidence.skipped.contains(hypothesis) || evidence.total(hypothesis).trials > 0 ? 0U : 1U;
    if (usable > 0) break;
  }
  return usable == 0 && group.count > 0 ? group : Leaders{posterior.chance(leader), 1};
}

/// The bad candidate that the leader rests on.
std::optional<std::size_t> witness_for(std::size_t leader, const Question& question,
                                       const Evidence& evidence) {
  if (!question.find_fix)
    return leader < question.lineage.size() ? std::optional(leader) : std::nullopt;
  if (leader == 0) return std::nullopt;
  if (leader == question.lineage.size()) return leader - 1;
  const std::vector<bool> earlier = question.lineage.ancestors(leader);
  for (std::size_t candidate = leader; candidate-- > 0;) {
    if (earlier[candidate] && evidence.total(candidate).failures > 0) return candidate;
  }
  return std::nullopt;
}

Conclusion conclusion_for(std::size_t leader, const Leaders& leaders, const Question& question) {
  const std::size_t size = question.lineage.size();
  if (leader == (question.find_fix ? 0 : size)) return Conclusion::not_reproduced;
  if (leader == 0 || leader == size) return Conclusion::no_culprit;
  return leaders.count > 1 ? Conclusion::among_skipped : Conclusion::culprit;
}

}  // namespace

Assessment assess(const Question& question, const Evidence& evidence, const Costs& costs) {
  const std::size_t size = question.lineage.size();
  const Posterior posterior(question, evidence);
  Assessment result{.suspects = leading_suspects(question, posterior)};
  result.confidence = result.suspects.front().chance;
  std::size_t leader = result.suspects.front().candidate;
  for (const std::size_t end : {std::size_t{0}, size}) {
    if (posterior.chance(end) > posterior.chance(leader)) leader = end;
  }
  const Leaders leaders = leaders_with(leader, question, evidence, posterior);

  std::optional<std::size_t> only;
  const std::size_t bad_end = question.bad_end();
  if (question.reproduce_first && evidence.total(bad_end).failures == 0) only = bad_end;
  if (leaders.chance >= question.confidence) {
    const auto witness = witness_for(leader, question, evidence);
    if (!witness || evidence.skipped.contains(*witness) ||
        evidence.total(*witness).failures >= kFailuresToConvict) {
      result.conclusion = conclusion_for(leader, leaders, question);
      result.confidence = leaders.chance;
      return result;
    }
    only = witness;
  }
  result.next = best_move(posterior, evidence, costs, only);
  if (result.next) {
    const Seconds by_information(bits_to_learn(question, posterior) /
                                 std::max(result.next->bits_per_second, 1e-12));
    result.time_left =
        std::clamp(by_information, costs.trial, 100 * (costs.boot + 10 * costs.trial));
  }
  return result;
}

}  // namespace krepro
