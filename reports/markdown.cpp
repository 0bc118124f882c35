#include "reports/markdown.hpp"

#include <fmt/format.h>

#include <boost/describe/members.hpp>

#include "reports/overview.hpp"

namespace krepro {
namespace {

std::string table_of(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    for (const std::string& value : row) text += "| " + escape_markdown(value) + ' ';
    text += "|\n";
    if (&row != &table.front()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text + '\n';
}

/// Indented, since no text can close such a block as it could a fence.
std::string code_line(std::string_view text) { return "    " + printable(text) + '\n'; }

Table identity_table(const Observed& node, std::size_t rank) {
  const auto shown = [](const Reading<std::string>& reading) {
    return reading.value.value_or("unavailable: " + reading.unavailable);
  };
  const Identity& identity = node.identity;
  return {{fmt::format("Node {}", rank), "As observed"},
          {"Kernel", shown(identity.version)},
          {"Package version", shown(identity.package_version)},
          {"Build id", shown(identity.build_id)},
          {"Command line", shown(identity.cmdline)},
          {"OS", shown(identity.os) + ", " + shown(identity.architecture)},
          {"NVIDIA driver", shown(identity.driver)},
          {"KHO", name_of(node.kho.state) + ": " + node.kho.evidence}};
}

Table tally_table(const CellResult& cell) {
  Table table = {{"Case", "Role", "Failed", "Passed", "Not run"}};
  for (const Tally& tally : cell.tallies) {
    table.push_back({tally.tested.name(), name_of(tally.role), std::to_string(tally.failed),
                     std::to_string(tally.passed), tally.why_not_run});
  }
  return table;
}

std::string failure_section(const Trial& trial) {
  std::string text =
      "First failure: " + escape_markdown(describe_failure(trial) + "; " + trial.detail) + ".\n\n";
  if (trial.before && trial.after) {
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
    text += table_of(table);
  }
  if (trial.kernel_log.empty()) return text;
  text += "The kernel logged, during that trial:\n\n";
  for (const LogLine& line : trial.kernel_log) text += code_line(line.text);
  return text + '\n';
}

std::string cell_section(const RunResult& run, const CellResult& cell) {
  std::string text =
      fmt::format("### {}: {}\n\nWhy: {}\n\n", name_of(cell.verdict),
                  escape_markdown(cell_name(run, cell)), escape_markdown(explain_verdict(cell)));
  for (const std::string& warning : cell.warnings)
    text += "- warning: " + escape_markdown(warning) + '\n';
  for (const Finding& finding : cell.findings) {
    text += fmt::format("- {}: {}\n", name_of(finding.severity),
                        escape_markdown(describe_finding(finding)));
  }
  if (!text.ends_with("\n\n")) text += '\n';
  if (const Tally* failing = cell.failing_tally())
    text += failure_section(failing->first_failure.value());
  if (cell.boot) {
    text += table_of(tally_table(cell));
    for (std::size_t rank = 0; rank < cell.boot->nodes.size(); ++rank) {
      text += table_of(identity_table(cell.boot->nodes[rank], rank));
    }
  }
  if (cell.visits.empty()) return text;
  return text + fmt::format("Its logs and snapshots are in `visits/{}`.\n\n",
                            fmt::join(cell.visits, "`, `visits/"));
}

}  // namespace

std::string escape_markdown(std::string_view text) {
  const std::string line = printable(text);
  const auto is_word = [&](std::size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word is inert, and names such as ibv_reg_mr should stay searchable.
    const bool inert = line[i] == '_' && is_word(i - 1) && is_word(i + 1);
    if (!inert && contains("\\`*_[]<>|~&#$@", line.substr(i, 1))) escaped += '\\';
    escaped += line[i];
  }
  return escaped;
}

std::string reproducer_line(const RunResult& run) {
  TestSpec test = run.header.plan.tests().back();
  for (const CellResult& cell : run.cells) {
    const Tally* failing = cell.failing_tally();
    if (failing == nullptr) continue;
    test.buffers = {BufferKind::plain, failing->tested.buffer};
    test.sizes = {failing->tested.size};
    break;
  }
  return "./reg-mr " + printable(shell_line(test.arguments()));
}

std::string render_markdown(const RunResult& run) {
  const Headline top = headline(run);
  std::string text = fmt::format("# {}: {}\n\n", top.word, escape_markdown(top.sentence));
  text += fmt::format("Made by krepro {} from run {}, started {}.{}\n\n",
                      escape_markdown(run.header.krepro_version), escape_markdown(run.header.id),
                      escape_markdown(run.header.started),
                      run.finished ? "" : " **The run did not finish.**");
  text += table_of(matrix_table(run));
  text +=
      "Counts are trials failed / trials run. The control is plain memory, whose pages can move. "
      "Trials within one boot are not independent, so a bound speaks for the boots that ran.\n\n";
  for (const std::string& note : footnotes(run)) text += escape_markdown(note) + "\n\n";
  text +=
      "## Reproduce it\n\nOn a machine with an RDMA device (Soft-RoCE will do) and "
      "libibverbs-dev:\n\n";
  text += code_line("cd repro") + code_line(kBuildLine) + code_line(reproducer_line(run));
  text += "\nIt exits 0 if every trial passes, 1 if one fails, and 125 if it could not run.\n\n";
  text += "## Cells\n\n";
  for (const CellResult& cell : run.cells) text += cell_section(run, cell);
  return text + "Check this bundle with `sha256sum -c SHA256SUMS`.\n";
}

}  // namespace krepro
