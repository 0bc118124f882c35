#include "matrix/searcher.hpp"

namespace krepro {
namespace {

std::string name_on(SearchOver over, const Probe& probe) {
  return over == SearchOver::driver ? probe.driver
         : over == SearchOver::nccl ? probe.nccl
                                    : probe.kernel;
}

/// The nearest that was tried, of those that lack the culprit's change.
std::optional<Probe> tried_before(const Stage& stage, const Lineage& lineage) {
  const std::vector<bool> earlier = lineage.ancestors(stage.leader());
  for (std::size_t candidate = stage.leader(); candidate-- > 0;) {
    if (earlier[candidate] && stage.evidence.total(candidate).trials > 0)
      return stage.probes[candidate];
  }
  return std::nullopt;
}

void bisect(const Plan& plan, const Question& question, SearchState& state) {
  const Search& search = plan.search.value();
  Stage& stage = state.stages.emplace_back(Stage{
      search.over == SearchOver::list ? "candidate" : name_of(search.over), search.candidates, {}});
  for (const Probe& probe : stage.probes) stage.names.push_back(name_on(search.over, probe));
  weigh_stage(stage, question, plan, state.log);
  state.conclusion = stage.assessment.conclusion;
  state.confidence = stage.assessment.confidence;
  if (state.conclusion != Conclusion::culprit) return;
  state.culprits = {stage.names[stage.leader()]};
  state.good = tried_before(stage, question.lineage);
  state.bad = stage.probes[stage.leader()];
  if (search.find_fix) std::swap(state.good, state.bad);
}

}  // namespace

void weigh_stage(Stage& stage, Question question, const Plan& plan, const SearchLog& log) {
  const auto index_of = [&](const Probe& probe) {
    return static_cast<std::size_t>(std::ranges::find(stage.probes, probe) - stage.probes.begin());
  };
  Evidence& evidence = stage.evidence;
  const Search& search = plan.search.value();
  // Real machines may have changed since, so there the failure has to come once more first.
  const bool is_unchanged =
      plan.backend == Backend::qemu || std::ranges::any_of(log.boots, [&](const LoggedBoot& boot) {
        return boot.probe == search.candidates.back() && boot.failures > 0;
      });
  for (const EarlierBoot& boot : search.earlier) {
    if (is_unchanged && index_of(boot.probe) < stage.probes.size())
      evidence.boots.push_back({index_of(boot.probe), boot.trials, boot.failures});
  }
  for (const LoggedBoot& boot : log.boots) {
    const std::size_t candidate = index_of(boot.probe);
    const bool is_up = log.last_is_up && &boot == &log.boots.back();
    if (candidate == stage.probes.size() || (boot.trials == 0 && !is_up)) continue;
    evidence.boots.push_back({candidate, boot.trials, boot.failures});
    evidence.last_is_up = is_up;
  }
  for (const auto& [probe, why] : log.skipped) evidence.skipped.insert(index_of(probe));
  const std::vector<BootTarget> targets = plan.targets();
  for (const auto& [target, why] : plan.skipped) {
    for (std::size_t i = 0; i < stage.probes.size(); ++i) {
      if (stage.probes[i].kernel == targets.at(target).kernel &&
          stage.probes[i].driver == targets.at(target).driver)
        evidence.skipped.insert(i);
    }
  }
  evidence.skipped.erase(stage.probes.size());
  // Until the bad end has failed, there is no telling the failure that is sought from any other.
  question.reproduce_first = (search.signature.empty() || search.over == SearchOver::why) &&
                             plan.backend != Backend::commands;
  stage.assessment = assess(question, evidence, log.costs);
}

Searcher::Searcher(Plan plan)
    : plan_(std::move(plan)),
      question_{Lineage(plan_.search.value().candidates.size(), plan_.search->parents),
                plan_.search->find_fix, plan_.search->confidence} {}

SearchState Searcher::survey(const History& history) const {
  SearchState state{read_search_log(plan_, history), question_.find_fix};
  if (plan_.search->over == SearchOver::why) {
    ask_why(plan_, state);
  } else {
    bisect(plan_, question_, state);
  }
  const Assessment& last = state.stages.back().assessment;
  if (state.conclusion != Conclusion::undecided) {
    state.log.stopped.clear();
  } else if (state.log.stopped.empty() && last.next) {
    state.boots_left = 1 + static_cast<std::size_t>(last.time_left / (state.log.costs.boot +
                                                                      10 * state.log.costs.trial));
  } else if (state.log.stopped.empty()) {
    state.log.stopped = "nothing that can be tried would tell more";
  }
  return state;
}

std::optional<Intent> Searcher::next_intent(const History& history) const {
  const std::vector<Visit>& visits = history.visits();
  const auto owing =
      std::ranges::find_if(visits, [](const Visit& visit) { return visit.undo.has_value(); });
  std::optional<Intent> go_home =
      owing != visits.end() ? std::optional(Intent{owing->undo.value()}) : std::nullopt;
  if (go_home && owing->abandoned) return go_home;
  const SearchState state = survey(history);
  if (state.boots_left == 0) return go_home;
  const Stage& stage = state.stages.back();
  const Move move = stage.assessment.next.value();
  // A boot that has just come up gets its trial, even if its cost has changed what looks best.
  if (state.log.last_is_up && (move.stays || visits.back().tests.empty()))
    return Intent{
        TestStep{visits.size() - 1, plan_.test_with(visits.back().step.probe.value().nccl)}};
  // Real machines go from one trial straight to the next, and commands have no home.
  if (go_home && (plan_.backend == Backend::qemu || plan_.backend == Backend::local))
    return go_home;
  return Intent{BootStep{visits.size(), 0, 0, stage.probes.at(move.candidate)},
                HomeStep{visits.size()}};
}

}  // namespace krepro
