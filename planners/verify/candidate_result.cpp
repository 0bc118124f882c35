#include "planners/verify/candidate_result.hpp"

#include <fmt/format.h>

#include "matrix/verdicts/slowdown.hpp"

namespace krepro {
namespace {

void note_first(std::optional<std::string>& slot, const std::string& text) {
  if (!slot) slot = text;
}

/// One that is not fatal may be a program's own fault, or the new kernel's.
void weigh_xids(const Findings& findings, CandidateResult& result) {
  const auto xid = std::ranges::find(findings, FindingId::xid, &Finding::id);
  if (xid != findings.end())
    note_first(result.doubt,
               "its kernel logged: " + xid->evidence + "; stop other GPU work, and verify again");
}

/// In every boot, and with the same say in the verdict.
void require_controls_tests(const CellResult& cell, const CellResult& control,
                            CandidateResult& result) {
  for (std::size_t i = 0; i < cell.tallies.size() && cell.boots_finished > 0; ++i) {
    const Tally& own = cell.tallies[i];
    const Tally& theirs = control.tallies.at(i);
    if (theirs.ran() > 0 && own.ran() < own.planned * cell.boots_finished) {
      note_first(result.doubt, fmt::format("{} ran on the control, but not in full on it ({})",
                                           own.tested.name(), own.why_not_run));
    } else if (theirs.role == Role::deciding && theirs.failed > 0 && own.role != Role::deciding) {
      note_first(result.doubt, "only one of it and the control had a GPU");
    }
  }
}

}  // namespace

std::vector<CellResult> judge_part(const Plan& plan, VerifyPart part, const Visits& visits) {
  std::vector<CellResult> cells;
  for (const CellSpec& cell : plan.cells()) {
    if (cell.target == part) cells.push_back(judge_cell(plan, cell, visits));
  }
  return cells;
}

CandidateResult weigh_candidate(const Plan& plan, VerifyPart part, const Visits& visits,
                                const std::vector<CellResult>& control) {
  CandidateResult result{judge_part(plan, part, visits)};
  result.boots = result.cells.front().boots_finished;
  for (std::size_t i = 0; i < result.cells.size(); ++i) {
    CellResult& cell = result.cells[i];
    clear_by_control(cell, control);
    if (cell.kernel_failure) note_first(result.unsafe, *cell.kernel_failure);
    if (cell.verdict == Verdict::fail) note_first(result.failure, cell.reason);
    if (cell.verdict == Verdict::inconclusive && (cell.doubt || cell.boots_finished > 0))
      note_first(result.doubt, cell.reason);
    weigh_xids(cell.findings, result);
    require_controls_tests(cell, control.at(i), result);
  }
  // A cell has the findings of its latest boot only.
  for (const Visit* visit : visits) {
    if (!visit->boot) continue;
    for (const Observed& node : visit->boot->nodes) weigh_xids(node.findings, result);
  }
  return result;
}

bool compare_speed(CandidateResult& result, const std::vector<CellResult>& reference,
                   const std::string& name) {
  bool compared = false;
  for (std::size_t cell = 0; cell < result.cells.size(); ++cell) {
    for (std::size_t i = 0; i < result.cells[cell].tallies.size(); ++i) {
      Tally own = result.cells[cell].tallies[i];
      Tally theirs = reference.at(cell).tallies.at(i);
      if (theirs.measurements.empty()) continue;
      const std::string test = own.tested.test_name();
      if (own.measurements.empty()) {
        note_first(result.doubt, fmt::format("{} gave a speed on {}, and none on it", test, name));
        continue;
      }
      compared = true;
      mark_slowdowns({&own, &theirs});
      const std::string figures = fmt::format(
          "than on {} ({:.3g} in {} against {:.3g}{} in {})", name, own.median().value(),
          count_of(own.by_boot().size(), "boot"), theirs.median().value(),
          own.kind.unit.empty() ? "" : ' ' + own.kind.unit, theirs.by_boot().size());
      const double ratio = own.median().value() / theirs.median().value();
      if (own.slowdown) {
        note_first(result.failure,
                   fmt::format("{} is {:.0f}% slower {}", test, 100 * own.slowdown->loss, figures));
      } else if (own.suspected_slowdown ||
                 (own.kind.better == Better::higher ? ratio : 1 / ratio) <= 1 - kLeastLoss) {
        note_first(result.doubt, fmt::format("{} may be slower {}; raise --boots", test, figures));
      }
    }
  }
  return compared;
}

BootTally count_trials(const std::vector<CellResult>& cells, const std::vector<Case>& cases) {
  BootTally counts{cells.front().boots_counted};
  for (const CellResult& cell : cells) {
    counts.boots_failed = std::max(counts.boots_failed, cell.boots_failed);
    for (const Tally& tally : cell.tallies) {
      if (std::ranges::count(cases, tally.tested) == 0) continue;
      counts.trials += tally.ran();
      counts.trials_failed += tally.failed;
    }
  }
  return counts;
}

}  // namespace krepro
