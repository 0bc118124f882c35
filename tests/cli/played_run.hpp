#pragma once

#include "planners/runs/run_store.hpp"
#include "tests/support/runs.hpp"

namespace krepro {

/// A finished run in `store`, with a scene for each visit in turn.
inline RunFolder store_played_run(const fs::path& store, const RunPlan& plan,
                                  const std::vector<Scene>& scenes) {
  RunFolder run = create_run(store, plan, std::nullopt);
  OpenRun opened(run.journal());
  const auto planner = planner_for(plan);
  while (const auto intent = planner->next_intent(opened.record.history, 0)) {
    opened.journal.append(*intent);
    const VisitId visit = std::visit([](const auto& step) { return step.visit; }, intent->step);
    opened.journal.append(scenes.at(visit).answer(intent->step));
  }
  return run;
}

}  // namespace krepro
