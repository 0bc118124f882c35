#include "planners/bisect/search_log.hpp"

#include <fmt/format.h>

#include "matrix/verdicts/verdict.hpp"
#include "nodes/commands/command_cluster.hpp"
#include "planners/bisect/kernel_builds.hpp"

namespace krepro {
namespace {

struct Round {
  SkipReason skip_reason = SkipReason::none;
  std::string failure{};  ///< its description; empty if it passed
  std::string why{};
};

bool has_stage(const TestResults& results, const char* stage) {
  const auto& batches = results.nodes.at(0).batches;
  return !batches.empty() && !batches[0].trials.empty() && batches[0].trials[0].stage == stage;
}

/// One start of the test is one trial of the search, however many it makes itself: those in one
/// process are far from independent.
Round judge_round(const Plan& plan, const Visit& visit, const TestResults& results) {
  const Candidate& probe = visit.step.probe.value();
  const Visit alone{visit.step, std::nullopt, visit.boot, {results}};
  const CellResult cell = judge_cell(plan, {probe.target(), probe.nccl}, {&alone});
  if (const Tally* failing = cell.failing_tally())
    return {SkipReason::none, describe_failure(failing->first_failure.value())};
  if (cell.kernel_failure) return {SkipReason::none, "the kernel dies or oopses"};
  if (cell.doubt) return {SkipReason::error, {}, *cell.doubt};
  std::size_t passed = 0;
  for (const Tally& tally : cell.tallies) {
    if (tally.role == Role::explains) continue;
    if (tally.failed > 0) return {SkipReason::unusable, {}, cell.reason};
    if (tally.errors > 0)
      return {has_stage(results, kAbortStage) ? SkipReason::abort : SkipReason::error,
              {},
              tally.why_not_run};
    if (tally.unsupported > 0 && tally.tested.buffer != BufferKind::cuda_malloc)
      return {SkipReason::unusable, {}, tally.why_not_run};
    passed += tally.role == Role::deciding ? tally.passed : 0;
  }
  return passed > 0 ? Round{} : Round{SkipReason::unusable, {}, "no deciding trial ran"};
}

SkipReason skip_reason_of(const NodeFault& fault) {
  return fault.blames_kernel() || fault.detail.starts_with(kBuildFailed) ? SkipReason::unusable
                                                                         : SkipReason::error;
}

LoggedBoot read_visit(const Plan& plan, const Visit& visit, std::string& signature) {
  LoggedBoot boot{visit.step.probe.value()};
  const auto spoil = [&](SkipReason skip_reason, const std::string& why) {
    boot.skip_reason = skip_reason, boot.why = why;
  };
  if (visit.ended_by_restart)
    spoil(SkipReason::error, "the controller's own node restarted unasked");
  if (const auto fault = visit.boot ? visit.boot->fault : std::nullopt)
    spoil(skip_reason_of(*fault), fault->detail);
  for (const TestResults& results : visit.tests) {
    const Round round = judge_round(plan, visit, results);
    if (signature.empty()) signature = round.failure;
    if (round.skip_reason != SkipReason::none) {
      spoil(round.skip_reason, round.why);
    } else if (!round.failure.empty() && !contains(round.failure, signature)) {
      spoil(SkipReason::unusable, "another failure: " + round.failure);
    } else {
      ++boot.trials;
      boot.failures += round.failure.empty() ? 0U : 1U;
    }
  }
  return boot;
}

/// A boot's inventory is the same at each look, and so is much of its speed, so it counts once.
LoggedBoot read_visit(const Plan& plan, Visit visit, const SoughtLoss& loss) {
  LoggedBoot boot{visit.step.probe.value()};
  if (!visit.finished(1) && !visit.ended_by_restart) return boot;
  visit.step.tests = {{plan.test_with(boot.probe.nccl)}};
  const BootEvidence evidence = read_boot(plan, {boot.probe.target(), boot.probe.nccl}, visit);
  if (const std::optional<bool> is_shown = loss.is_shown_by(evidence)) {
    boot.trials = 1, boot.failures = *is_shown ? 1 : 0;
    return boot;
  }
  const std::optional<NodeFault> fault = visit.fault();
  boot.skip_reason = fault ? skip_reason_of(*fault) : SkipReason::error;
  boot.why = fault                      ? fault->detail
             : evidence.spoiled.empty() ? "its test gave no result"
                                        : evidence.spoiled;
  return boot;
}

void count_time(const Search& search, const History& history, SearchLog& log) {
  Seconds booting{}, testing{};
  double boots = 0, trials = 0;
  for (const Visit& visit : history.visits()) {
    if (visit.boot) booting += visit.boot->took_ms, ++boots;
    for (const TestResults& results : visit.tests) testing += results.took_ms, ++trials;
  }
  constexpr Seconds kLeast{0.001};
  log.spent = booting + testing;
  log.costs.boot = std::max(kLeast, search.boot_cost_ms ? *search.boot_cost_ms
                                    : boots > 0         ? booting / boots
                                                        : log.costs.boot);
  log.costs.trial = std::max(kLeast, search.trial_cost_ms ? *search.trial_cost_ms
                                     : trials > 0         ? testing / trials
                                                          : log.costs.trial);
  if (search.loss) {
    log.costs.trial += log.costs.boot;  // since no boot has a second
    log.costs.boot = kLeast;
  }
}

std::string why_to_stop(const Search& search, const SearchLog& log) {
  constexpr std::ptrdiff_t kMaxErrorsInARow = 6;
  if (!log.boots.empty() && log.boots.back().skip_reason == SkipReason::abort)
    return log.boots.back().why;
  const auto is_fruitless = [](const LoggedBoot& boot) {
    return boot.skip_reason == SkipReason::error && boot.trials == 0;
  };
  if (std::find_if_not(log.boots.rbegin(), log.boots.rend(), is_fruitless) - log.boots.rbegin() >=
      kMaxErrorsInARow)
    return fmt::format("{} boots in a row ended in an error: {}", kMaxErrorsInARow,
                       log.boots.back().why);
  if (search.budget_s && log.spent >= *search.budget_s) return "its time is up";
  return log.boots.size() >= kMaxSearchBoots ? fmt::format("it has made {} boots", kMaxSearchBoots)
                                             : "";
}

}  // namespace

SearchLog read_search_log(const Plan& plan, const Search& search, const History& history) {
  SearchLog log;
  log.signature = search.signature;
  std::map<Candidate, int> errors;
  for (const Visit& visit : history.visits()) {
    const LoggedBoot& boot =
        log.boots.emplace_back(search.loss ? read_visit(plan, visit, *search.loss)
                                           : read_visit(plan, visit, log.signature));
    int& in_a_row = errors[boot.probe];
    in_a_row = boot.skip_reason == SkipReason::error && boot.trials == 0 ? in_a_row + 1 : 0;
    if (boot.skip_reason == SkipReason::unusable || in_a_row > 1)
      log.skipped.emplace(boot.probe, boot.why);
    log.last_is_up = visit.boot && !visit.fault() && visit.undo && !visit.abandoned &&
                     boot.skip_reason == SkipReason::none && (!search.loss || visit.tests.empty());
  }
  count_time(search, history, log);
  log.stopped = why_to_stop(search, log);
  return log;
}

}  // namespace krepro
