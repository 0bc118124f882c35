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

const Trial* first_trial(const TestResults& results) {
  const auto& batches = results.nodes.at(0).batches;
  return batches.empty() || batches[0].trials.empty() ? nullptr : batches[0].trials.data();
}

bool has_stage(const TestResults& results, const char* stage) {
  return first_trial(results) != nullptr && first_trial(results)->stage == stage;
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

bool has_hung(const TestResults& results) {
  const Trial* trial = first_trial(results);
  return trial != nullptr && trial->outcome == Outcome::hang;
}

LoggedBoot read_start(const Visit& visit) {
  LoggedBoot boot{visit.step.probe.value()};
  if (visit.ended_by_restart)
    boot.skip_reason = SkipReason::error, boot.why = "the controller's own node restarted unasked";
  if (const auto fault = visit.boot ? visit.boot->fault : std::nullopt)
    boot.skip_reason = skip_reason_of(*fault), boot.why = fault->detail;
  return boot;
}

LoggedBoot read_visit(const Plan& plan, const Visit& visit, std::string& signature) {
  LoggedBoot boot = read_start(visit);
  const auto spoil = [&](SkipReason skip_reason, const std::string& why) {
    boot.skip_reason = skip_reason, boot.why = why;
  };
  // The user's own test fails by its exit code or by hanging, and either counts.
  const bool is_own = !plan.backend().has_agents;
  for (const TestResults& results : visit.tests) {
    const Round round = judge_round(plan, visit, results);
    if (signature.empty()) signature = round.failure;
    if (round.skip_reason != SkipReason::none) {
      spoil(round.skip_reason, round.why);
    } else if (!is_own && !round.failure.empty() && !contains(round.failure, signature)) {
      spoil(SkipReason::unusable, "another failure: " + round.failure);
    } else {
      ++boot.trials;
      boot.failures += round.failure.empty() ? 0U : 1U;
      boot.hangs += has_hung(results) ? 1U : 0U;
    }
  }
  return boot;
}

/// A boot's inventory is the same at each look, so it counts once.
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

std::string name_no_figure(const SoughtFigure& sought, const std::vector<NamedFigure>& all) {
  constexpr std::size_t kMaxNamed = 12;
  const std::vector<NamedFigure> found = sought.matches(all);
  std::vector<std::string> titles;
  for (const NamedFigure& each : found.empty() ? all : found) {
    if (titles.size() < kMaxNamed) titles.push_back('\'' + each.title() + '\'');
  }
  return fmt::format("'{}' names {} of the test's {}; give --measure one such as {}", sought.name,
                     found.empty() ? "none" : std::to_string(found.size()),
                     count_of(all.size(), "measurement"), fmt::join(titles, ", "));
}

/// A trial that gives no number is never a zero. The boot is given up after three in a row.
LoggedBoot read_visit(const Plan& plan, const Visit& visit, const SoughtFigure& sought,
                      std::optional<NamedFigure>& measured) {
  constexpr std::size_t kMaxMissesInARow = 3;
  LoggedBoot boot = read_start(visit);
  std::size_t in_a_row = 0;
  for (const TestResults& results : visit.tests) {
    Visit alone{visit.step, std::nullopt, visit.boot, {results}};
    alone.step.tests = {{plan.test_with(boot.probe.nccl)}};
    const std::vector<NamedFigure> all =
        figures_in(read_boot(plan, {boot.probe.target(), boot.probe.nccl}, alone));
    const std::vector<NamedFigure> found =
        (measured ? SoughtFigure{measured->title()} : sought).matches(all);
    if (found.size() == 1 && (!measured || found[0].title() == measured->title())) {
      boot.values.push_back(measured.emplace(found[0]).figure.value);
      ++boot.trials, in_a_row = 0;
      continue;
    }
    ++boot.misses;
    boot.hangs += has_hung(results) ? 1U : 0U;
    const Round round = judge_round(plan, visit, results);
    const bool ran_cleanly = round.failure.empty() && round.skip_reason != SkipReason::error;
    boot.why = !round.failure.empty() ? round.failure
               : !round.why.empty()   ? round.why
                                      : "its test did not give that number";
    if (!measured && (found.size() > 1 || (!all.empty() && ran_cleanly))) {
      boot.skip_reason = SkipReason::abort, boot.why = name_no_figure(sought, all);
    } else if (round.skip_reason > SkipReason::error) {
      boot.skip_reason = round.skip_reason;
    } else if (has_hung(results) || visit.fault() || ++in_a_row == kMaxMissesInARow) {
      boot.skip_reason = SkipReason::error;
    }
  }
  return boot;
}

std::string why_to_stop(const SearchLog& log) {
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
  if (log.time.left && *log.time.left <= Seconds()) return kTimeIsUp;
  return log.boots.size() >= kMaxSearchBoots ? fmt::format("it has made {} boots", kMaxSearchBoots)
                                             : "";
}

}  // namespace

SearchLog read_search_log(const Plan& plan, const Search& search, const History& history) {
  SearchLog log;
  log.signature = search.signature;
  std::map<Candidate, int> errors;
  for (const Visit& visit : history.visits()) {
    const LoggedBoot& boot = log.boots.emplace_back(
        search.measure ? read_visit(plan, visit, *search.measure, log.measured)
        : search.loss  ? read_visit(plan, visit, *search.loss)
                       : read_visit(plan, visit, log.signature));
    int& in_a_row = errors[boot.probe];
    in_a_row = boot.skip_reason == SkipReason::error && boot.trials == 0 ? in_a_row + 1 : 0;
    if (boot.skip_reason == SkipReason::unusable || in_a_row > 1)
      log.skipped.emplace(boot.probe, boot.why);
    log.last_is_up = visit.boot && !visit.fault() && visit.undo && !visit.abandoned &&
                     boot.skip_reason == SkipReason::none && (!search.loss || visit.tests.empty());
  }
  log.time = count_time(plan, search, history);
  log.stopped = why_to_stop(log);
  return log;
}

}  // namespace krepro
