#include "reports/overview.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace krepro {
namespace {

constexpr const char* kNothing = "-";

const Observed* first_node(const CellResult& cell) {
  return cell.boot && !cell.boot->nodes.empty() ? &cell.boot->nodes.front() : nullptr;
}

std::string release_of(const CellResult& cell) {
  const Observed* node = first_node(cell);
  return node != nullptr ? node->identity.release.value.value_or("") : "";
}

const CellResult* first_with(const RunResult& run, Verdict verdict) {
  const auto found = std::ranges::find(run.cells, verdict, &CellResult::verdict);
  return found != run.cells.end() ? &*found : nullptr;
}

std::string describe_contrast(const RunResult& run, const CellResult& bad, const CellResult& good) {
  for (const CellResult& cell : run.cells) {
    if (cell.verdict != Verdict::pass || cell.asked.kernel != bad.asked.kernel) continue;
    if (cell.asked == bad.asked) return "another boot of it passes";
    return trim(cell.asked.cmdline).empty() ? "it passes without that"
                                            : cell.asked.cmdline + " cures it";
  }
  return cell_name(run, good) + " passes";
}

std::string kho_text(const Observed& node) {
  if (node.kho.state == KhoState::unknown) return "?";
  return node.kho.state == KhoState::self_disabled ? "gave up" : name_of(node.kho.state);
}

std::string cma_text(const Observed& node) {
  if (!node.cma_total_kib || !node.cma_free_kib) return "no CMA";
  const auto size = [](std::int64_t kib) {
    return brief_size(static_cast<std::uint64_t>(kib) * kKiB);
  };
  return size(*node.cma_total_kib) + " / " + size(*node.cma_free_kib);
}

/// The tallies of one role summed: at one pressure, or at all.
Tally sum(const CellResult& cell, Role role, std::optional<PressureKind> pressure) {
  Tally total;
  for (const Tally& tally : cell.tallies) {
    if (tally.role != role || tally.tested.pressure != pressure.value_or(tally.tested.pressure))
      continue;
    total.passed += tally.passed;
    total.failed += tally.failed;
    total.errors += tally.errors;
    total.unsupported += tally.unsupported;
    if (!total.first_failure) total.first_failure = tally.first_failure;
  }
  return total;
}

std::string counts_text(const Tally& tally) {
  if (tally.ran() == 0) {
    if (tally.errors > 0) return "error";
    return tally.unsupported > 0 ? "unsupported" : kNothing;
  }
  std::string text = fmt::format("{}/{}", tally.failed, tally.ran());
  if (const auto& failure = tally.first_failure) {
    text += ' ' + (failure->error.empty() ? name_of(failure->outcome) : failure->error);
  }
  return tally.errors > 0 ? text + ", error" : text;
}

/// Over every node of every cell that came up.
template <typename Get>
std::set<std::string> values_of(const RunResult& run, const Get& get) {
  std::set<std::string> values;
  for (const CellResult& cell : run.cells) {
    if (!cell.boot) continue;
    for (const Observed& node : cell.boot->nodes) values.insert(get(*cell.boot, node.identity));
  }
  return values;
}

}  // namespace

std::string kernel_name(const RunResult& run, const CellResult& cell) {
  std::string release = release_of(cell);
  const bool shared = std::ranges::any_of(run.cells, [&](const CellResult& other) {
    return other.asked.kernel != cell.asked.kernel && release_of(other) == release;
  });
  if (!release.empty() && !shared) return release;
  return cell.asked.kernel.empty() ? "this machine's kernel" : cell.asked.kernel;
}

std::string cell_name(const RunResult& run, const CellResult& cell) {
  const std::string_view edit = trim(cell.asked.cmdline);
  return kernel_name(run, cell) + (edit.empty() ? "" : fmt::format(" with {}", edit));
}

Headline headline(const RunResult& run) {
  const CellResult* good = first_with(run, Verdict::pass);
  if (const CellResult* bad = first_with(run, Verdict::fail)) {
    const Tally* failing = bad->failing_tally();
    const std::string what =
        bad->kernel_failure || failing == nullptr
            ? cell_name(run, *bad) + " fails: " + bad->reason
            : describe_failure(failing->first_failure.value()) + " on " + cell_name(run, *bad);
    if (good == nullptr) return {"FAIL", what + '.'};
    return {"REGRESSION", what + "; " + describe_contrast(run, *bad, *good) + '.'};
  }
  if (const CellResult* open = first_with(run, Verdict::inconclusive)) {
    return {"INCONCLUSIVE", cell_name(run, *open) + ": " + open->reason + '.'};
  }
  return {"PASS", "Registration held up under memory pressure " +
                      (run.cells.size() == 1 ? "on " + cell_name(run, run.cells.front())
                                             : fmt::format("in all {} cells", run.cells.size())) +
                      '.'};
}

Table matrix_table(const RunResult& run) {
  Table table = {{"kernel", "boot args", "KHO", "CmaTotal/Free", "control", "reg-mr idle",
                  "reg-mr, memory full", "verdict"}};
  for (const CellResult& cell : run.cells) {
    const Observed* node = first_node(cell);
    table.push_back(
        {kernel_name(run, cell), trim(cell.asked.cmdline).empty() ? "as is" : cell.asked.cmdline,
         node != nullptr ? kho_text(*node) : kNothing, node != nullptr ? cma_text(*node) : kNothing,
         counts_text(sum(cell, Role::control, std::nullopt)),
         counts_text(sum(cell, Role::deciding, PressureKind::none)),
         counts_text(sum(cell, Role::deciding, PressureKind::ballast)), name_of(cell.verdict)});
  }
  return table;
}

std::string explain_verdict(const CellResult& cell) {
  // Bounds are rounded outward, so that they stay true.
  if (cell.verdict == Verdict::pass) {
    std::size_t fewest = SIZE_MAX;
    for (const Tally& tally : cell.tallies) {
      const bool counts =
          tally.role == Role::deciding && tally.tested.pressure != PressureKind::none;
      if (counts && tally.passed > 0) fewest = std::min(fewest, tally.passed);
    }
    return fmt::format(
        "0 of {} trials failed with memory full, in {}: a rate under {}% (95% "
        "confidence).",
        fewest, count_of(cell.boots_counted, "boot"),
        std::ceil(1000 * failure_rate_at_most(0, fewest)) / 10);
  }
  const Tally* failing = cell.failing_tally();
  if (failing == nullptr || cell.kernel_failure) return cell.reason + '.';
  return fmt::format(
      "{}, in {} of {}: a rate over {}% (95% confidence).", cell.reason, cell.boots_failed,
      count_of(cell.boots_counted, "boot"),
      std::floor(1000 * failure_rate_at_least(failing->failed, failing->ran())) / 10);
}

std::string describe_finding(const Finding& finding) {
  return fmt::format("{} ({}). {}.", finding.summary, finding.evidence, finding.remedy);
}

std::vector<std::string> footnotes(const RunResult& run) {
  const Plan& plan = run.header.plan;
  std::vector<std::string> same;
  std::vector<std::string> notes;
  const std::set<std::string> platforms =
      values_of(run, [](const BootResult& boot, const Identity&) { return boot.booted.platform; });
  const std::set<std::string> drivers = values_of(run, [](const BootResult&, const Identity& node) {
    return node.driver.value ? "driver " + *node.driver.value : "no NVIDIA driver";
  });
  for (const auto& values : {platforms, drivers}) {
    if (values.size() == 1) same.push_back(*values.begin());
    if (values.size() > 1)
      notes.push_back(fmt::format("Not the same in every row: {}.", fmt::join(values, "; ")));
  }
  same.push_back(count_of(plan.node_count(), "node"));
  same.push_back(fmt::format("a floor of {}% of RAM", plan.reg_mr.floor_percent));
  notes.push_back(fmt::format("Same in every row: {}.", fmt::join(same, ", ")));

  std::map<std::string, std::set<std::string>> unsupported;
  for (std::size_t i = 0; i < run.cells.front().tallies.size(); ++i) {
    const auto ran = [&](const CellResult& cell) { return cell.tallies.at(i).ran() > 0; };
    if (std::ranges::any_of(run.cells, ran)) continue;
    for (const CellResult& cell : run.cells) {
      const Tally& tally = cell.tallies.at(i);
      if (tally.unsupported > 0)
        unsupported[tally.why_not_run].insert(name_of(tally.tested.buffer));
    }
  }
  for (const auto& [reason, buffers] : unsupported) {
    notes.push_back(fmt::format("Not tested: {} ({}).", fmt::join(buffers, ", "), reason));
  }
  return notes;
}

}  // namespace krepro
