#include "reports/render/cell_report.hpp"

#include <fmt/format.h>

#include <boost/describe/members.hpp>

#include "reports/render/overview.hpp"
#include "reports/render/reproduce.hpp"

namespace krepro {
namespace {

Table identity_table(const Observed& node, std::size_t rank) {
  const auto shown = [](const Reading<std::string>& reading) {
    return reading.value.value_or("unavailable: " + reading.unavailable);
  };
  const Identity& identity = node.identity;
  Table table = {{fmt::format("Node {}", rank), "As observed"},
                 {"Kernel", shown(identity.version)},
                 {"Package version", shown(identity.package_version)},
                 {"Build id", shown(identity.build_id)},
                 {"Command line", shown(identity.cmdline)},
                 {"OS", shown(identity.os) + ", " + shown(identity.architecture)},
                 {"NVIDIA driver", shown(identity.driver)}};
  for (const Regression& each : known_regressions()) {
    const Exposure exposure = exposure_to(each, node.exposures);
    table.push_back({each.label, name_of(exposure.state) + ": " + exposure.evidence});
  }
  return table;
}

Table tally_table(const CellResult& cell) {
  Table table = {{"Case", "Role", "Failed", "Passed", "Median", "Not run"}};
  for (const Tally& tally : cell.tallies) {
    table.push_back({tally.tested.name(), name_of(tally.role), std::to_string(tally.failed),
                     std::to_string(tally.passed), figure_of(tally), tally.why_not_run});
  }
  return table;
}

Table nccl_table(const CellResult& cell) {
  const auto used = std::ranges::find_if(
      cell.tallies, [](const Tally& tally) { return tally.nccl && !tally.nccl->settings.empty(); });
  if (used == cell.tallies.end()) return {};
  const NcclUse& nccl = used->nccl.value();
  Table table = {{"NCCL " + nccl.version, nccl.library, "Set by"}};
  for (const NcclSetting& setting : nccl.settings)
    table.push_back({setting.name, setting.value, setting.from_user ? "the user" : "krepro"});
  return table;
}

Table counter_table(const Trial& trial) {
  if (!trial.before || !trial.after) return {};
  Table table = {{"Counter", "Before the call", "After"}};
  boost::mp11::mp_for_each<
      boost::describe::describe_members<TrialCounters, boost::describe::mod_public>>(
      [&](auto member) {
        const auto shown = [&](const TrialCounters& counters) {
          const auto& value = counters.*member.pointer;
          return value ? std::to_string(*value) : "absent";
        };
        table.push_back({member.name, shown(*trial.before), shown(*trial.after)});
      });
  return table;
}

}  // namespace

Document describe_first_failure(const Tally& tally) {
  const Trial& trial = tally.first_failure.value();
  const std::string rank = trial.cause_rank ? fmt::format(" on rank {}", *trial.cause_rank) : "";
  Document document = {Paragraph{
      fmt::format("First failure of {}, at stage {}{}: {}{}{}.", tally.tested.name(), trial.stage,
                  rank, describe_failure(trial), trial.detail.empty() ? "" : "; ", trial.detail)}};
  if (const auto details = failure_details(trial); !details.empty())
    document.emplace_back(Code{details});
  document.emplace_back(counter_table(trial));
  if (trial.kernel_log.empty()) return document;
  Code logged;
  for (const LogLine& line : trial.kernel_log) logged.lines.push_back(line.text);
  return document + Document{Paragraph{"The kernel logged, during that trial:"}, logged};
}

Document describe_cell(const RunResult& run, const CellResult& cell) {
  List notes;
  for (const std::string& warning : warnings_of(run, cell))
    notes.items.push_back({"warning", warning});
  for (const Finding& finding : cell.findings)
    notes.items.push_back({name_of(finding.severity), describe_finding(finding)});
  Document document = {Heading{name_of(cell.verdict) + ": " + cell_name(run, cell), 3},
                       Paragraph{"Why: " + explain_verdict(cell)}, notes};
  for (const Tally* failing : failures_by_test(cell)) document += describe_first_failure(*failing);
  if (cell.boot) {
    document += {tally_table(cell), nccl_table(cell)};
    for (std::size_t rank = 0; rank < cell.boot->nodes.size(); ++rank)
      document.emplace_back(identity_table(cell.boot->nodes[rank], rank));
  }
  if (!cell.visits.empty())
    document.emplace_back(Paragraph{fmt::format("Each rank's logs and snapshots are in visits/{}.",
                                                fmt::join(cell.visits, ", visits/"))});
  return document;
}

}  // namespace krepro
