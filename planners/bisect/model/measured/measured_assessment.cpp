#include "planners/bisect/model/measured/measured_assessment.hpp"

#include "planners/bisect/model/belief.hpp"
#include "planners/bisect/model/measured/shape_moves.hpp"

namespace krepro {
namespace {

/// No answer rests on fewer boots of the candidates that it is about, however quiet they seem: the
/// model does not know every way in which a boot can be stuck.
constexpr std::ptrdiff_t kBootsOfTheSlower = 3, kBootsOfTheFaster = 2, kBootsOfAnEnd = 3;
/// Once it is sure that the change is not one step, it spends no more than these on what it is.
constexpr std::size_t kBootsToTellDriftFromSteps = 60;

/// The newest and the oldest that can be tried.
std::vector<std::size_t> usable_ends(const Question& question, const Evidence& evidence) {
  std::vector<std::size_t> usable;
  for (std::size_t candidate = 0; candidate < question.lineage.size(); ++candidate) {
    if (!evidence.skipped.contains(candidate)) usable.push_back(candidate);
  }
  if (usable.size() < 2) return {};
  return {usable.back(), usable.front()};
}

std::optional<std::size_t> lacking_boots(const std::vector<std::size_t>& candidates,
                                         std::ptrdiff_t boots, const Evidence& evidence) {
  for (const std::size_t candidate : candidates) {
    if (!evidence.skipped.contains(candidate) &&
        std::ranges::count(evidence.boots, candidate, &BootCounts::candidate) < boots)
      return candidate;
  }
  return std::nullopt;
}

/// The culprit, or the nearest that was tried of those that lack its change.
std::optional<std::size_t> witness_lacking_boots(std::size_t leader, const Question& question,
                                                 const Evidence& evidence) {
  const std::vector<bool> earlier = question.lineage.ancestors(leader);
  std::size_t good = 0, bad = leader;
  for (const std::size_t candidate : evidence.tried())
    good = candidate < leader && earlier[candidate] ? candidate : good;
  if (question.find_fix) std::swap(good, bad);
  const auto lacking = lacking_boots({bad}, kBootsOfTheSlower, evidence);
  return lacking ? lacking : lacking_boots({good}, kBootsOfTheFaster, evidence);
}

Change change_between(const Level& before, const Level& after, const LevelScale& scale) {
  const double margin = 2.1 * std::sqrt(before.variance + after.variance);
  const double one = scale.value(after.mean - margin), other = scale.value(after.mean + margin);
  return {scale.value(before.mean), scale.value(after.mean), std::min(one, other),
          std::max(one, other)};
}

class NumberAssessor {
 public:
  NumberAssessor(const Question& question, const Evidence& evidence)
      : question_(question),
        evidence_(evidence),
        figures_(figures_by_boot(evidence, question.number.value().higher_is_better)),
        belief_{Groups(question.lineage, figures_.tried)},
        shapes_(weigh_shapes(question, figures_, belief_.groups)) {
    belief_.chance_of_each.resize(belief_.groups.count());
    for (const Shape& shape : shapes_.all) {
      if (const auto step = blamed_step(shape)) spread_over(belief_, shape, *step);
    }
  }

  Assessment assess(const Costs& costs) const {
    Assessment result{.suspects = suspects_in(belief_, question_.confidence)};
    result.confidence = result.suspects.front().chance;
    if (figures_.scale.is_log()) {
      result.spread = {shapes_.noise.between};
      if (figures_.repeats > 0) result.spread->within_a_boot = std::sqrt(figures_.scatter);
    }
    std::optional<std::size_t> only =
        lacking_boots(usable_ends(question_, evidence_), 1, evidence_);
    if (Assessment answer = result; !only && conclude(answer)) {
      only = answer.conclusion == Conclusion::culprit
                 ? witness_lacking_boots(answer.suspects.front().candidate, question_, evidence_)
                 : lacking_boots(usable_ends(question_, evidence_), kBootsOfAnEnd, evidence_);
      if (!only) return answer;
    }
    std::vector<Move> moves = moves_among(shapes_, question_.lineage, belief_.groups, figures_,
                                          evidence_.last_is_up, costs);
    // What a second trial is worth is itself only learned from second trials.
    const bool must_repeat =
        evidence_.last_is_up && costs.trial < costs.boot && figures_.boots.back().trials < 3 &&
        evidence_.boots.back().trials < 6 && figures_.repeats < 3 + figures_.boots.size() / 3;
    if (only && evidence_.last_is_up && !must_repeat) moves.pop_back();
    result.next = must_repeat ? moves.back() : best_move(moves, evidence_, costs, only);
    const double rate = std::ranges::max(moves, {}, &Move::bits_per_second).bits_per_second;
    result.time_left = time_to_learn(question_, belief_, rate, costs);
    return result;
  }

 private:
  static std::optional<std::size_t> blamed_step(const Shape& shape) {
    if (shape.answer == Answer::second_step) return 1;
    if (shape.answer == Answer::first_step) return 0;
    return std::nullopt;
  }

  static void spread_over(Belief& belief, const Shape& shape, std::size_t step) {
    const std::size_t group = shape.steps.at(step);
    belief.chance_of_each[group] += shape.chance / static_cast<double>(belief.groups.size(group));
  }

  /// Those that hold that share of what all candidates hold.
  std::vector<Suspect> suspects_in(const Belief& belief, double share) const {
    double total = 0;
    for (std::size_t group = 0; group < belief.groups.count(); ++group)
      total += belief.chance_of_each[group] * static_cast<double>(belief.groups.size(group));
    return leading_suspects(question_, belief, std::max(share * total, 1e-300));
  }

  double chance_of(Answer answer) const {
    double sum = 0;
    for (const Shape& shape : shapes_.all) sum += shape.answer == answer ? shape.chance : 0;
    return sum;
  }

  /// Of the steps that lie beyond every candidate that can still be tried.
  double chance_out_of_sight() const {
    const auto is_beyond = [&](std::size_t group) {
      std::set<bool> sides;
      for (std::size_t tried = 0; tried < figures_.tried.size(); ++tried) {
        if (!evidence_.skipped.contains(figures_.tried[tried]))
          sides.insert(belief_.groups.changed(group)[tried]);
      }
      return sides.size() < 2;
    };
    double sum = 0;
    for (const Shape& shape : shapes_.all) {
      const bool has_steps = shape.answer != Answer::flat && !shape.steps.empty();
      sum += has_steps && std::ranges::all_of(shape.steps, is_beyond) ? shape.chance : 0;
    }
    return sum;
  }

  /// Over the shapes for which `levels_of` gives a level before and one after.
  Change mean_change(const auto& levels_of) const {
    Level before, after;
    double total = 0;
    for (const Shape& shape : shapes_.all) {
      const std::optional<std::pair<Level, Level>> levels = levels_of(shape);
      if (!levels) continue;
      total += shape.chance;
      mix(before, levels->first, shape.chance / total);
      mix(after, levels->second, shape.chance / total);
    }
    return change_between(before, after, figures_.scale);
  }

  Change change_at(std::size_t group) const {
    return mean_change([&](const Shape& shape) {
      const auto step = blamed_step(shape);
      return step && shape.steps[*step] == group
                 ? std::optional(std::pair(shape.levels.at(*step), shape.levels.at(*step + 1)))
                 : std::nullopt;
    });
  }

  Change change_overall(Answer answer) const {
    return mean_change([&](const Shape& shape) {
      return shape.answer == answer ? std::optional(std::pair(shape.levels[0], shape.last_level()))
                                    : std::nullopt;
    });
  }

  StepFound one_of_two(std::size_t step) const {
    Belief where{belief_.groups, std::vector<double>(belief_.groups.count())};
    for (const Shape& shape : shapes_.all) {
      if (shape.answer == Answer::both_steps) spread_over(where, shape, step);
    }
    const auto [first, last] =
        std::ranges::minmax(suspects_in(where, 0.9), {}, &Suspect::candidate);
    return {
        first.candidate, last.candidate, mean_change([&](const Shape& shape) {
          return shape.answer == Answer::both_steps
                     ? std::optional(std::pair(shape.levels.at(step), shape.levels.at(step + 1)))
                     : std::nullopt;
        })};
  }

  /// False if it is not sure enough of anything. It may be sure that there is no telling.
  bool conclude(Assessment& result) const {
    const auto is_sure = [&](Conclusion conclusion, double chance) {
      if (chance >= question_.confidence)
        result.conclusion = conclusion, result.confidence = chance;
      return chance >= question_.confidence;
    };
    const std::size_t leader = result.suspects.front().candidate;
    const Leaders leaders = leaders_with(leader, question_, evidence_, belief_);
    const std::vector<bool>& changed = belief_.groups.changed(belief_.groups.of(leader));
    const bool has_both_sides = std::set(changed.begin(), changed.end()).size() == 2;
    if (has_both_sides &&
        is_sure(leaders.count > 1 ? Conclusion::among_skipped : Conclusion::culprit,
                leaders.chance)) {
      result.change = change_at(belief_.groups.of(leader));
      return true;
    }
    if (is_sure(Conclusion::reversed, chance_of(Answer::reversed))) {
      result.change = change_overall(Answer::reversed);
      return true;
    }
    const double flat = chance_of(Answer::flat), unseen = chance_out_of_sight();
    if (flat + unseen >= question_.confidence)
      return unseen > 0 || is_sure(Conclusion::no_culprit, flat);
    const double two = chance_of(Answer::both_steps), drift = chance_of(Answer::drift);
    const bool knows_which = std::min(two, drift) < 0.1 * (two + drift) ||
                             figures_.boots.size() >= kBootsToTellDriftFromSteps;
    if (!knows_which ||
        !is_sure(two > drift ? Conclusion::several_steps : Conclusion::drift, two + drift))
      return false;
    result.change = change_overall(two > drift ? Answer::both_steps : Answer::drift);
    if (two > drift) result.steps = {one_of_two(0), one_of_two(1)};
    return true;
  }

  const Question& question_;
  const Evidence& evidence_;
  BootFigures figures_;
  Belief belief_;  ///< of each candidate being the one culprit
  Shapes shapes_;
};

/// Before there is a value, all are alike.
Assessment first_assessment(const Question& question, const Evidence& evidence,
                            const Costs& costs) {
  const std::size_t size = question.lineage.size();
  Belief belief{Groups(question.lineage, {})};
  belief.chance_of_each.assign(belief.groups.count(), 1 / static_cast<double>(size - 1));
  Assessment result{.suspects = leading_suspects(question, belief, question.confidence)};
  if (const auto ends = usable_ends(question, evidence); !ends.empty())
    result.next = {ends.front()};
  result.time_left = (4 + 2 * std::log2(size)) * (costs.boot + 2 * costs.trial);
  return result;
}

}  // namespace

Assessment assess_number(const Question& question, const Evidence& evidence, const Costs& costs) {
  if (evidence.last_is_up && evidence.boots.back().values.empty()) {
    Evidence earlier = evidence;
    earlier.boots.pop_back();
    earlier.last_is_up = false;
    Assessment result = assess_number(question, earlier, costs);
    if (result.next) result.next = {evidence.boots.back().candidate, true};
    return result;
  }
  if (evidence.boots.empty()) return first_assessment(question, evidence, costs);
  Assessment result = NumberAssessor(question, evidence).assess(costs);
  if (evidence.tried().size() < 2)
    result.time_left = first_assessment(question, evidence, costs).time_left;
  return result;
}

}  // namespace krepro
