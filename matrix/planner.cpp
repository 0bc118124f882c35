#include "matrix/planner.hpp"

namespace krepro {

Planner matrix_planner(const Plan& plan) {
  return [cells = plan.targets().size(), tests = plan.tests().size(), boots = plan.boots](
             const History& history, std::size_t lane) -> std::optional<Intent> {
    std::vector<std::size_t> claimed(cells);
    for (const Visit& visit : history.visits()) {
      const bool ours = visit.abandoned || visit.step.lane == lane;
      if (visit.undo && !visit.under_way && ours) {
        if (visit.abandoned || visit.finished(tests)) return Intent{*visit.undo};
        return Intent{TestStep{visit.step.visit, visit.tests.size()}};
      }
      if (!visit.abandoned || visit.finished(tests)) ++claimed.at(visit.step.cell);
    }
    // Every cell gets a boot before any gets another, so that a run cut short is still a matrix.
    const auto least = std::ranges::min_element(claimed);
    if (*least >= boots) return std::nullopt;
    const VisitId id = history.visits().size();
    return Intent{BootStep{id, static_cast<std::size_t>(least - claimed.begin()), lane},
                  HomeStep{id}};
  };
}

std::size_t visits_left(const Plan& plan, const History& history) {
  const std::size_t tests = plan.tests().size();
  const auto finished = std::ranges::count_if(
      history.visits(), [&](const Visit& visit) { return visit.finished(tests); });
  const std::size_t all = plan.targets().size() * plan.boots;
  return all - std::min(all, static_cast<std::size_t>(finished));
}

bool work_remains(const Plan& plan, const History& history) {
  return visits_left(plan, history) > 0 || history.undo_is_owed();
}

}  // namespace krepro
