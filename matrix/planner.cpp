#include "matrix/planner.hpp"

#include <numeric>

#include "matrix/searcher.hpp"
#include "matrix/verifier.hpp"

namespace krepro {
namespace {

/// A kernel that takes the controller's own node down leaves no result, and must not be tried for
/// ever.
constexpr std::size_t kMostRestarts = 2;

/// By target, the boots that are still to begin, or with `or_under_way` to finish.
std::vector<std::size_t> boots_owed(const Plan& plan, std::size_t tests, const History& history,
                                    bool or_under_way) {
  std::vector<std::size_t> owed(plan.targets().size(), plan.boots);
  std::vector<std::size_t> restarts(owed.size());
  for (const auto& [target, reason] : plan.skipped) owed.at(target) = 0;
  for (const Visit& visit : history.visits()) {
    std::size_t& left = owed.at(visit.step.cell);
    if (visit.finished(tests) || (!visit.abandoned && !or_under_way)) {
      left -= std::min<std::size_t>(left, 1);
    } else if (visit.ended_by_restart && ++restarts.at(visit.step.cell) >= kMostRestarts) {
      left = 0;
    }
  }
  return owed;
}

/// One driver after another, the nodes' own first, since a switch costs the most. Within that,
/// every target gets a boot before any gets another, so that a run cut short is still a matrix.
std::optional<std::size_t> next_target(const Plan& plan, const std::vector<std::size_t>& owed) {
  const std::vector<BootTarget> targets = plan.targets();
  const auto precedence = [&](std::size_t target) {
    const std::string& driver = targets[target].driver;
    return std::tuple(driver != plan.home_driver, std::ranges::find(plan.drivers, driver),
                      plan.boots - owed[target]);
  };
  std::optional<std::size_t> next;
  for (std::size_t target = 0; target < targets.size(); ++target) {
    if (owed[target] > 0 && (!next || precedence(target) < precedence(*next))) next = target;
  }
  return next;
}

}  // namespace

Planner matrix_planner(const Plan& plan) {
  return [plan, tests = plan.tests().size()](const History& history,
                                             std::size_t lane) -> std::optional<Intent> {
    std::optional<Intent> go_home;
    for (const Visit& visit : history.visits()) {
      if (!visit.undo || visit.under_way || (!visit.abandoned && visit.step.lane != lane)) continue;
      if (!visit.abandoned && !visit.finished(tests))
        return Intent{TestStep{visit.step.visit, visit.tests.size()}};
      go_home = Intent{*visit.undo};
      // Real machines go from one trial straight to the next.
      if (visit.abandoned || !plan.reboots()) return go_home;
    }
    const std::optional<std::size_t> target =
        next_target(plan, boots_owed(plan, tests, history, false));
    if (!target) return go_home;
    const VisitId id = history.visits().size();
    return Intent{BootStep{id, *target, lane}, HomeStep{id}};
  };
}

Planner planner_for(const Plan& plan) {
  if (plan.verification)
    return
        [plan](const History& history, std::size_t) { return next_verify_intent(plan, history); };
  if (!plan.search) return matrix_planner(plan);
  return [searcher = std::make_shared<const Searcher>(plan)](const History& history, std::size_t) {
    return searcher->next_intent(history);
  };
}

std::size_t visits_left(const Plan& plan, const History& history) {
  if (plan.verification) return assess_verification(plan, history).boots_left;
  if (plan.search) return Searcher(plan).survey(history).boots_left;
  const std::vector<std::size_t> owed = boots_owed(plan, plan.tests().size(), history, true);
  return std::accumulate(owed.begin(), owed.end(), std::size_t{0});
}

bool work_remains(const Plan& plan, const History& history) {
  return visits_left(plan, history) > 0 || history.undo_is_owed();
}

}  // namespace krepro
