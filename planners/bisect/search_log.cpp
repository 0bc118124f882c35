#include "planners/bisect/search_log.hpp"

#include <fmt/format.h>

#include "matrix/verdicts/verdict.hpp"
#include "nodes/commands/command_cluster.hpp"
#include "planners/bisect/kernel_builds.hpp"

namespace krepro {
namespace {

struct Round {
  Mishap mishap = Mishap::none;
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
  const Probe& probe = visit.step.probe.value();
  const Visit alone{visit.step, std::nullopt, visit.boot, {results}};
  const CellResult cell = judge_cell(plan, {probe.target(), probe.nccl}, {&alone});
  if (const Tally* failing = cell.failing_tally())
    return {Mishap::none, describe_failure(failing->first_failure.value())};
  if (cell.kernel_failure) return {Mishap::none, "the kernel dies or oopses"};
  if (cell.doubt) return {Mishap::error, {}, *cell.doubt};
  std::size_t passed = 0;
  for (const Tally& tally : cell.tallies) {
    if (tally.role == Role::explains) continue;
    if (tally.failed > 0) return {Mishap::unusable, {}, cell.reason};
    if (tally.errors > 0)
      return {
          has_stage(results, kAbortStage) ? Mishap::abort : Mishap::error, {}, tally.why_not_run};
    if (tally.unsupported > 0 && tally.tested.buffer != BufferKind::cuda_malloc)
      return {Mishap::unusable, {}, tally.why_not_run};
    passed += tally.role == Role::deciding ? tally.passed : 0;
  }
  return passed > 0 ? Round{} : Round{Mishap::unusable, {}, "no deciding trial ran"};
}

LoggedBoot read_visit(const Plan& plan, const Visit& visit, std::string& signature) {
  LoggedBoot boot{visit.step.probe.value()};
  const auto spoil = [&](Mishap mishap, const std::string& why) {
    boot.mishap = mishap, boot.why = why;
  };
  if (visit.ended_by_restart) spoil(Mishap::error, "the controller's own node restarted unasked");
  if (const auto fault = visit.boot ? visit.boot->fault : std::nullopt) {
    spoil(fault->blames_kernel() || fault->detail.starts_with(kBuildFailed) ? Mishap::unusable
                                                                            : Mishap::error,
          fault->detail);
  }
  for (const TestResults& results : visit.tests) {
    const Round round = judge_round(plan, visit, results);
    if (signature.empty()) signature = round.failure;
    if (round.mishap != Mishap::none) {
      spoil(round.mishap, round.why);
    } else if (!round.failure.empty() && !contains(round.failure, signature)) {
      spoil(Mishap::unusable, "another failure: " + round.failure);
    } else {
      ++boot.trials;
      boot.failures += round.failure.empty() ? 0U : 1U;
    }
  }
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
}

std::string why_to_stop(const Search& search, const SearchLog& log) {
  constexpr std::ptrdiff_t kMostErrorsInARow = 6;
  if (!log.boots.empty() && log.boots.back().mishap == Mishap::abort) return log.boots.back().why;
  const auto is_fruitless = [](const LoggedBoot& boot) {
    return boot.mishap == Mishap::error && boot.trials == 0;
  };
  if (std::find_if_not(log.boots.rbegin(), log.boots.rend(), is_fruitless) - log.boots.rbegin() >=
      kMostErrorsInARow)
    return fmt::format("{} boots in a row ended in an error: {}", kMostErrorsInARow,
                       log.boots.back().why);
  if (search.budget_s && log.spent >= *search.budget_s) return "its time is up";
  return log.boots.size() >= kMostSearchBoots
             ? fmt::format("it has made {} boots", kMostSearchBoots)
             : "";
}

}  // namespace

SearchLog read_search_log(const Plan& plan, const Search& search, const History& history) {
  SearchLog log;
  log.signature = search.signature;
  std::map<Probe, int> errors;
  for (const Visit& visit : history.visits()) {
    const LoggedBoot& boot = log.boots.emplace_back(read_visit(plan, visit, log.signature));
    int& in_a_row = errors[boot.probe];
    in_a_row = boot.mishap == Mishap::error && boot.trials == 0 ? in_a_row + 1 : 0;
    if (boot.mishap == Mishap::unusable || in_a_row > 1) log.skipped.emplace(boot.probe, boot.why);
    log.last_is_up = visit.boot && !visit.fault() && visit.undo && !visit.abandoned &&
                     boot.mishap == Mishap::none;
  }
  count_time(search, history, log);
  log.stopped = why_to_stop(search, log);
  return log;
}

}  // namespace krepro
