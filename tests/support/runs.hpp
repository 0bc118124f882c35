// Journals written by hand, for what is pure: planners, verdicts and reports.
#pragma once

#include "planners/runs/run_plan.hpp"
#include "planners/runs/run_result.hpp"
#include "reports/bundle/report_data.hpp"

namespace krepro {

inline RunPlan small_plan(std::vector<std::string> cmdlines = {""}) {
  RunPlan plan;
  plan.backend_id = BackendId::qemu;
  plan.kernels = {{"bzImage"}};
  plan.cmdlines = std::move(cmdlines);
  plan.reg_mr.trials = 3;
  return plan;
}

inline Exposure kho_exposure(FeatureState state, bool inferred,
                             std::optional<std::int64_t> lent_kib = {}) {
  return {state, inferred, "", {{"lent_kib", lent_kib}}};
}

/// One boot of a healthy node with no GPU, for a test to spoil.
struct Scene {
  BootResult boot;
  std::vector<TestResults> tests;

  explicit Scene(const RunPlan& plan, std::size_t cell = 0) {
    Observed node;
    node.identity.release.value = "7.0.0";
    node.identity.cmdline.value = "quiet " + plan.cells().at(cell).cmdline;
    node.identity.boot_id.value = "first";
    node.exposures["kho"].state = FeatureState::off;
    node.mem_total_kib = 1'000'000;
    node.cma_total_kib = node.cma_free_kib = 0;
    boot = {0, std::nullopt, {"7.0.0", "a test"}, {plan.node_count(), node}};
    for (const TestSpec& spec : plan.tests()) {
      TestResult result;
      for (const Case& tested : spec.cases) {
        result.batches.push_back({tested, passes(plan)});
        result.batches.back().trials.resize(static_cast<std::size_t>(spec.trials),
                                            passes(plan).front());
      }
      tests.push_back({0, {plan.node_count(), result}});
    }
    for (const BufferKind buffer : plan.reg_mr.buffers) {
      set(buffer, needs_cuda(buffer) ? unsupported() : passes(plan));
    }
  }

  static std::vector<Trial> passes(const RunPlan& plan, Reached reached = Reached::floor) {
    return {static_cast<std::size_t>(plan.reg_mr.trials),
            {.outcome = Outcome::pass, .pressure = PressureState{reached}}};
  }
  static std::vector<Trial> unsupported() {
    return {{.outcome = Outcome::unsupported, .detail = "no driver"}};
  }
  static Trial enomem() {
    return {.outcome = Outcome::fail,
            .stage = "register",
            .call = "ibv_reg_mr_iova2",
            .error_number = ENOMEM,
            .error = "ENOMEM"};
  }

  Observed& node() { return boot.nodes.front(); }

  /// On every node, at every pressure.
  void set(BufferKind buffer, const std::vector<Trial>& trials) {
    for (TestResults& results : tests) {
      for (TestResult& result : results.nodes) {
        for (Batch& batch : result.batches) {
          if (batch.tested.is_reg_mr() && batch.tested.buffer == buffer) batch.trials = trials;
        }
      }
    }
  }

  /// The last test's batch on the last node.
  Batch& under_pressure(BufferKind buffer) {
    return *std::ranges::find(tests.back().nodes.back().batches, buffer,
                              [](const Batch& batch) { return batch.tested.buffer; });
  }

  /// The entry that answers `step`.
  Entry answer(const Step& step) const {
    if (const auto* home = std::get_if<HomeStep>(&step)) return HomeResult{home->visit};
    if (const auto* test = std::get_if<TestStep>(&step)) {
      return TestResults{test->visit, tests.at(test->test).nodes};
    }
    BootResult result = boot;
    result.visit = std::get<BootStep>(step).visit;
    return result;
  }
};

/// With KHO on, where held buffers fail under pressure.
inline Scene failing_scene(const RunPlan& plan, std::size_t cell) {
  Scene bad(plan, cell);
  bad.node().exposures["kho"].state = FeatureState::on;
  bad.node().cma_free_kib = 9'750'000;
  bad.set(BufferKind::plain, Scene::passes(plan, Reached::cma));
  bad.under_pressure(BufferKind::held).trials.assign(3, Scene::enomem());
  return bad;
}

/// Plays up to `most_steps` steps of the real planner, with a scene for each visit in turn.
inline void play(RunRecord& record, const std::vector<Scene>& scenes, int most_steps = 1000) {
  const auto planner = planner_for(record.header.plan);
  while (most_steps-- > 0) {
    const auto intent = planner->next_intent(record.history, 0);
    if (!intent) return;
    record.history.apply(*intent);
    const VisitId visit = std::visit([](const auto& step) { return step.visit; }, intent->step);
    record.history.apply(scenes.at(visit).answer(intent->step));
  }
}

inline RunRecord record_of(const RunPlan& plan) {
  return {{kJournalFormat, "0", "id", "now", plan}, {}};
}

/// Plays the real planner to its end, with the scene that `scene_for` makes for each boot.
inline RunRecord play_boots(const RunPlan& plan,
                            const std::function<Scene(const BootStep&)>& scene_for) {
  RunRecord record = record_of(plan);
  const auto planner = planner_for(plan);
  std::optional<Scene> scene;
  while (const auto intent = planner->next_intent(record.history, 0)) {
    record.history.apply(*intent);
    if (const auto* boot = std::get_if<BootStep>(&intent->step)) scene = scene_for(*boot);
    record.history.apply(scene->answer(intent->step));
  }
  return record;
}

inline RunResult judge(const RunPlan& plan, const std::vector<Scene>& scenes) {
  RunRecord record = record_of(plan);
  play(record, scenes);
  return judge_run(record);
}

/// Of a run that has no files.
inline ReportData report_data_of(const RunResult& run) {
  static const RunRecord kNoVisits;
  return {kNoVisits, run, {"/nonexistent"}};
}

}  // namespace krepro
