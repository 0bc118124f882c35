#include "matrix/verdict.hpp"

#include <fmt/format.h>

#include "matrix/planner.hpp"
#include "matrix/slowdown.hpp"

namespace krepro {
namespace {

std::string describe_failures(const Tally& tally) {
  const Trial& first = tally.first_failure.value();
  std::string place = tally.tested.name();
  if (tally.tested.test != TestKind::reg_mr && first.outcome == Outcome::fail)
    place += "; at stage " + first.stage;
  if (first.cause_rank && (!first.other_ranks.empty() || first.stage == "node"))
    place += fmt::format("; rank {} first", *first.cause_rank);
  return fmt::format("{} in {} of {} trials ({})", describe_failure(first), tally.failed,
                     tally.ran(), place);
}

std::string describe_not_run(const Tally& tally) {
  return fmt::format("could not test {}: {}", tally.tested.name(),
                     tally.why_not_run.empty() ? "some trials did not run" : tally.why_not_run);
}

/// GB10 cannot register GPU memory on any kernel, and no kernel is in doubt for want of perftest.
bool is_excused(const Tally& tally) {
  const bool optional =
      tally.tested.buffer == BufferKind::cuda_malloc || tally.tested.test == TestKind::fabric;
  return optional && tally.unsupported > 0 && tally.ran() + tally.errors == 0;
}

/// For a cell in which nothing deciding failed.
std::optional<std::string> why_not_a_pass(const CellEvidence& cell, const Plan& plan) {
  if (cell.doubt) return cell.doubt;
  if (cell.boots_finished < plan.boots) {
    return fmt::format("it has finished {} of {}", cell.boots_finished,
                       count_of(plan.boots, "boot"));
  }
  bool passed_under_pressure = false;
  for (const Tally& tally : cell.tallies) {
    if (tally.role == Role::explains || is_excused(tally)) continue;
    if (tally.failed > 0) return "the control failed: " + describe_failures(tally);
    if (tally.errors + tally.unsupported > 0 || tally.passed < tally.planned)
      return describe_not_run(tally);
    passed_under_pressure |=
        tally.role == Role::deciding && tally.tested.pressure != PressureKind::none;
  }
  for (const Tally& tally : cell.tallies) {
    if (tally.first_failure && tally.first_failure->outcome != Outcome::fail) {
      return describe_failures(tally);
    }
  }
  if (passed_under_pressure) return std::nullopt;
  return "no deciding test ran under memory pressure, and an idle bad kernel passes";
}

bool is_to_be_measured(const Plan& plan, const Case& tested) {
  const auto test = std::ranges::find(plan.custom, tested.test_name(), &CustomTest::name);
  return test != plan.custom.end() && !test->measure.empty();
}

/// A test that some cell could run is one that every cell has to pass.
void compare_with_others(CellResult& cell, const std::vector<CellResult>& all) {
  for (std::size_t i = 0; cell.verdict == Verdict::pass && i < cell.tallies.size(); ++i) {
    const auto ran_there = [&](const CellResult& other) { return other.tallies.at(i).ran() > 0; };
    if (cell.tallies[i].ran() > 0 || std::ranges::none_of(all, ran_there)) continue;
    cell.verdict = Verdict::inconclusive;
    cell.reason = "unlike another cell, it " + describe_not_run(cell.tallies[i]);
  }
}

/// A search's cells are what it has booted, or else where it starts.
std::vector<CellSpec> cells_searched(const Plan& plan, const History& history) {
  std::vector<CellSpec> cells;
  const auto add = [&](const Probe& probe) {
    if (std::ranges::none_of(cells, [&](const CellSpec& cell) { return cell.is(probe); }))
      cells.push_back({probe.target(), probe.nccl, cells.size()});
  };
  for (const Visit& visit : history.visits()) add(visit.step.probe.value());
  if (cells.empty()) add(plan.search.value().candidates.front());
  return cells;
}

/// A verification boots only what it needs.
std::vector<CellSpec> cells_tried(const Plan& plan, const History& history) {
  if (plan.search) return cells_searched(plan, history);
  std::vector<CellSpec> cells = plan.cells();
  std::erase_if(cells, [&](const CellSpec& cell) {
    return plan.verification && cell.target != kControl &&
           std::ranges::count(history.visits(), cell.target,
                              [](const Visit& visit) { return visit.step.cell; }) == 0;
  });
  return cells;
}

Verdict verdict_for(Answer answer, const Verification& asked) {
  if (answer == Answer::inconclusive) return Verdict::inconclusive;
  return answer == Answer::fixed || (answer == Answer::masked && asked.accept_mitigation)
             ? Verdict::pass
             : Verdict::fail;
}

}  // namespace

std::string describe_failure(const Trial& trial) {
  if (trial.outcome == Outcome::fail)
    return fmt::format("{} fails with {}", trial.call, trial.error);
  if (trial.stage == "node") return "the node dies with a " + trial.error;
  if (trial.outcome == Outcome::hang) return "the test hangs at stage " + trial.stage;
  return fmt::format("the test crashes with {} at stage {}", trial.error, trial.stage);
}

const Tally* CellResult::failing_tally() const {
  const Tally* found = nullptr;
  for (const Tally& tally : tallies) {
    if (tally.role != Role::deciding || tally.failed == 0) continue;
    if (found == nullptr || found->tested.pressure < tally.tested.pressure) found = &tally;
  }
  return found;
}

CellResult judge_cell(const Plan& plan, const CellSpec& asked,
                      const std::vector<const Visit*>& visits) {
  CellResult result{gather_evidence(plan, asked, visits), Verdict::fail, {}, {}};
  if (const auto skipped = plan.skipped.find(asked.target);
      skipped != plan.skipped.end() && !plan.search) {
    result.verdict = Verdict::skipped;
    result.reason = skipped->second;
  } else if (result.kernel_failure) {
    result.reason = *result.kernel_failure;
  } else if (const Tally* failing = result.failing_tally()) {
    result.reason = describe_failures(*failing);
  } else {
    const std::optional<std::string> objection = why_not_a_pass(result, plan);
    result.verdict = objection ? Verdict::inconclusive : Verdict::pass;
    result.reason = objection.value_or("every deciding test passed under memory pressure");
  }
  for (const Tally& tally : result.tallies) {
    if (tally.role == Role::explains && tally.failed > 0) {
      result.warnings.push_back(describe_failures(tally) + ", which does not decide here");
    }
    if (tally.passed > 0 && tally.nccl && tally.nccl->transport == "Socket") {
      result.warnings.push_back(tally.tested.name() +
                                " ran over sockets, as asked, and shows nothing of RDMA");
    }
    if (tally.passed > tally.measured.size() && is_to_be_measured(plan, tally.tested)) {
      result.warnings.push_back(tally.tested.name() +
                                " passed without printing the number that 'measure' looks for");
    }
  }
  return result;
}

RunResult judge_run(const RunRecord& record) {
  RunResult run{record.header, {}, Verdict::pass, false};
  if (record.header.plan.verification) {
    run.verification = assess_verification(record.header.plan, record.history);
    run.header.plan = run.verification->tested;
  }
  const Plan& plan = run.header.plan;
  if (plan.search) run.search = Searcher(plan).survey(record.history);
  run.finished =
      (run.search ? run.search->boots_left : visits_left(record.header.plan, record.history)) == 0;
  for (const CellSpec& cell : cells_tried(plan, record.history)) {
    std::vector<const Visit*> visits;
    for (const Visit& visit : record.history.visits()) {
      if (visit.step.probe ? cell.is(*visit.step.probe) : visit.step.cell == cell.target)
        visits.push_back(&visit);
    }
    run.cells.push_back(judge_cell(plan, cell, visits));
  }
  for (CellResult& cell : run.cells) {
    compare_with_others(cell, run.cells);
    if (cell.verdict == Verdict::fail ||
        (cell.verdict == Verdict::inconclusive && run.verdict != Verdict::fail))
      run.verdict = cell.verdict;
  }
  if (plan.skipped.size() == plan.targets().size()) run.verdict = Verdict::inconclusive;
  if (run.verification)
    run.verdict = verdict_for(run.verification->answer, plan.verification.value());
  for (std::size_t i = 0; i < run.cells.front().tallies.size(); ++i) {
    std::vector<Tally*> alike;
    for (CellResult& cell : run.cells) alike.push_back(&cell.tallies.at(i));
    mark_slowdowns(alike);
  }
  return run;
}

}  // namespace krepro
