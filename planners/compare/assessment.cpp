#include "planners/compare/assessment.hpp"

#include <fmt/format.h>

#include "base/lists.hpp"
#include "planners/compare/inventory_diff.hpp"

namespace krepro {
namespace {

constexpr BySide<const char*> kSideNames = {"the baseline", "the candidate"};

class Assessor {
 public:
  Assessor(std::vector<BootEvidence> boots, const CompareRules& rules)
      : boots_(std::move(boots)), rules_(rules) {
    add_losses(boots_);
    for (const BootEvidence& boot : boots_) {
      state_.boots[boot.side] += boot.is_over ? 1 : 0;
      for (const CaseEvidence& each : boot.cases) add_once(cases_, each.tested);
    }
  }

  CompareState run() {
    count_symptoms();
    weigh_figures();
    for (const Case& tested : cases_) check_coverage(tested);
    if (!cases_.empty()) state_.first_test = cases_.front().test_name();
    state_.changes = list_changes(boots_);
    const std::optional<std::string> stopped = why_it_must_stop();
    if (!stopped && is_within_a_round()) {
      state_.wanted.emplace();
    } else if (stands(Standing::worse)) {
      state_.verdict = CompareVerdict::worse;
    } else if (stopped) {
      state_.trouble = *stopped;
    } else if (rounds() < rules_.asked.least_boots) {
      want_every_test();
      state_.wanted = wanted_;
    } else if (wanted_ && rounds() < std::max(kMaxBootsOfASide, rules_.asked.least_boots)) {
      state_.wanted = wanted_;
    } else {
      conclude();
    }
    return std::move(state_);
  }

 private:
  std::size_t rounds() const { return std::ranges::min(state_.boots); }

  /// Each look at the evidence is a chance to be wrong, so only a death ends a round early.
  bool is_within_a_round() const {
    return state_.boots[kBaselineSide] != state_.boots[kCandidateSide] &&
           std::ranges::none_of(state_.symptoms, [](const SymptomResult& each) {
             return each.symptom.gravity == Gravity::death;
           });
  }

  void want(std::optional<std::size_t> test) {
    if (!wanted_) wanted_.emplace();
    if (test) wanted_->insert(*test);
  }
  void want_every_test() {
    for (std::size_t test = 0; test < rules_.test_count; ++test) want(test);
  }

  bool accepts(const std::string& name) const {
    return std::ranges::any_of(rules_.asked.accepted,
                               [&](const std::string& text) { return contains(name, text); });
  }

  bool stands(Standing standing) const {
    const auto counts = [&](const auto& each) {
      return each.standing == standing && !each.is_accepted;
    };
    return std::ranges::any_of(state_.symptoms, counts) ||
           std::ranges::any_of(state_.figures, counts);
  }

  /// Of the boots that ran the case, or of all.
  BySide<std::size_t> boots_with(const std::optional<Case>& tested) const {
    BySide<std::size_t> counts{};
    for (const BootEvidence& boot : boots_) {
      const bool shows = tested
                             ? boot.find(*tested) != nullptr
                             : !boot.facts.empty() || !boot.symptoms.empty() || !boot.cases.empty();
      counts[boot.side] += shows ? 1 : 0;
    }
    return counts;
  }

  void count_symptoms() {
    std::map<std::string, BySide<std::size_t>> seen;
    std::set<std::string> listed;
    for (const BootEvidence& boot : boots_) {
      std::set<std::string> in_this_boot;
      for (const Symptom& symptom : boot.symptoms) {
        if (in_this_boot.insert(symptom.name).second) ++seen[symptom.name][boot.side];
        if (boot.side == kCandidateSide && listed.insert(symptom.name).second)
          state_.symptoms.push_back({symptom});
      }
    }
    for (SymptomResult& result : state_.symptoms) weigh(result, seen.at(result.symptom.name));
  }

  void weigh(SymptomResult& result, const BySide<std::size_t>& seen) {
    const Symptom& symptom = result.symptom;
    const BySide<std::size_t> boots = boots_with(symptom.tested);
    result.incidence = {{{seen[0], boots[0]}, {seen[1], boots[1]}}};
    // A kernel that dies is never booted again, since the next time may strand its node.
    if (symptom.gravity == Gravity::death) {
      result.standing = Standing::worse;
      return;
    }
    result.standing = weigh_symptom(result.incidence, symptom.is_grave, rounds());
    result.is_accepted = accepts(symptom.name) || accepts(symptom.example);
    if (result.standing != Standing::open || result.is_accepted) return;
    want(std::nullopt);
    // It may need what the tests before it left behind.
    if (symptom.probe != kInventory) want_every_test();
  }

  void collect_figures(const Case& tested) {
    std::map<FigureKey, std::size_t> places;
    for (const BootEvidence& boot : boots_) {
      const CaseEvidence* evidence = boot.find(tested);
      if (evidence == nullptr) continue;
      for (const Figure& figure : evidence->figures) {
        const auto [place, is_new] = places.try_emplace(key_of(figure), state_.figures.size());
        if (is_new) state_.figures.push_back({tested, evidence->test, figure});
        state_.figures[place->second].values[boot.side].push_back(figure.value);
      }
    }
  }

  void weigh_figures() {
    for (const Case& tested : cases_) collect_figures(tested);
    // Whether a test fails at all is a symptom. How often matters only where both sides fail.
    std::erase_if(state_.figures, [](const FigureResult& each) {
      return each.figure.name == kFailedTrials &&
             std::ranges::all_of(each.values[kBaselineSide], std::logical_not());
    });
    for (FigureResult& each : state_.figures) {
      if (each.figure.second || each.values[0].size() < 2 || each.values[1].size() < 2) continue;
      each.samples.emplace(each.figure, each.values);
      ++state_.figures_compared;
    }
    for (FigureResult& each : state_.figures) {
      if (!each.samples) continue;
      each.standing = each.samples->standing(state_.figures_compared,
                                             std::ranges::min(boots_with(each.tested)));
      each.is_accepted =
          !rules_.asked.accepted.empty() && accepts(figure_title(each.tested, each.figure));
      if (each.standing == Standing::open && !each.is_accepted) want(each.test);
    }
  }

  /// A case that ran too seldom on a side has shown nothing, however alike the sides look.
  void check_coverage(const Case& tested) {
    BySide<std::size_t> ran{};
    const CaseEvidence* missed = nullptr;
    for (const BootEvidence& boot : boots_) {
      const CaseEvidence* evidence = boot.find(tested);
      if (evidence == nullptr) continue;
      ran[boot.side] += evidence->ran() ? 1 : 0;
      if (!evidence->ran() && (missed == nullptr || !missed->is_needed)) missed = evidence;
    }
    const std::size_t enough = std::min<std::size_t>(3, rules_.asked.least_boots);
    if (missed == nullptr || std::ranges::min(ran) >= enough) return;
    const bool is_new = ran[kBaselineSide] == 0 && ran[kCandidateSide] >= enough;
    state_.untested.push_back({tested, (is_new ? "on the baseline, " : "") + missed->why_not_run});
    if (is_new || !missed->is_needed || accepts(case_title(tested) + " cannot run")) return;
    if (gap_.empty())
      gap_ = fmt::format("{} could not run: {}", case_title(tested), missed->why_not_run);
    if (std::ranges::max(ran) > 0 && rounds() < kBootsForNoise) want(missed->test);
  }

  std::optional<std::string> why_it_must_stop() const {
    BySide<std::size_t> spoiled{};
    for (const BootEvidence& boot : boots_) {
      if (!boot.spoiled.empty() && ++spoiled[boot.side] > rules_.spoiled_allowed)
        return fmt::format("{} could not be tested: {}", kSideNames[boot.side], boot.spoiled);
      for (const Symptom& symptom : boot.symptoms) {
        const bool was_lost =
            symptom.gravity == Gravity::death || (boot.facts.empty() && boot.cases.empty());
        if (boot.side == kBaselineSide && was_lost)
          return "the baseline is no yardstick: " + symptom.example;
      }
    }
    return std::nullopt;
  }

  void conclude() {
    state_.trouble = gap_;
    for (const BootEvidence& boot : boots_) {
      if (!boot.doubt.empty())
        state_.trouble = fmt::format("on {}, {}", kSideNames[boot.side], boot.doubt);
    }
    const auto was_compared = [&](const Case& tested) {
      return std::ranges::count(state_.untested, tested, &Untested::tested) == 0;
    };
    if (state_.trouble.empty() && std::ranges::none_of(cases_, was_compared))
      state_.trouble = "no test could run on both sides";
    const auto used_nccl = [&](const BootEvidence& boot) {
      return std::ranges::any_of(boot.cases, [&](const CaseEvidence& each) {
        return each.uses_nccl && was_compared(each.tested);
      });
    };
    if (state_.trouble.empty() && rules_.asked.nccls[0] != rules_.asked.nccls[1] &&
        std::ranges::none_of(boots_, used_nccl))
      state_.trouble =
          "no test ran with NCCL on both sides; name one that loads with --baseline-nccl";
    if (state_.trouble.empty() && !stands(Standing::suspected) && !stands(Standing::open))
      state_.verdict = CompareVerdict::no_worse;
  }

  std::vector<BootEvidence> boots_;
  const CompareRules& rules_;
  std::vector<Case> cases_;
  CompareState state_;
  std::optional<std::set<std::size_t>> wanted_;
  std::string gap_;
};

}  // namespace

CompareState assess_boots(std::vector<BootEvidence> boots, const CompareRules& rules) {
  return Assessor(std::move(boots), rules).run();
}

}  // namespace krepro
