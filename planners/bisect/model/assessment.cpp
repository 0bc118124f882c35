#include "planners/bisect/model/assessment.hpp"

#include "planners/bisect/model/posterior.hpp"

namespace krepro {
namespace {

/// No answer rests on one failure, which may have been a stray.
constexpr std::size_t kFailuresToConvict = 2;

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
  const Belief& belief = posterior.belief();
  Assessment result{.suspects = leading_suspects(question, belief, question.confidence)};
  result.confidence = result.suspects.front().chance;
  std::size_t leader = result.suspects.front().candidate;
  for (const std::size_t end : {std::size_t{0}, size}) {
    if (belief.chance(end) > belief.chance(leader)) leader = end;
  }
  const Leaders leaders = leaders_with(leader, question, evidence, belief);

  std::optional<std::size_t> only;
  const std::size_t bad_end = question.bad_end();
  if (question.reproduce_first && evidence.total(bad_end).failures == 0) only = bad_end;
  const double sure = 1 - (1 - leaders.chance) * posterior.caution();
  if (sure >= question.confidence) {
    const auto witness = witness_for(leader, question, evidence);
    if (!witness || evidence.skipped.contains(*witness) ||
        evidence.total(*witness).failures >= kFailuresToConvict) {
      result.conclusion = conclusion_for(leader, leaders, question);
      result.confidence = sure;
      return result;
    }
    only = witness;
  }
  result.next = best_move(posterior.moves(costs), evidence, costs, only);
  if (result.next)
    result.time_left = time_to_learn(question, belief, result.next->bits_per_second, costs);
  return result;
}

}  // namespace krepro
