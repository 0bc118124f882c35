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
  Table table = {{"Case", "Role", "Failed", "Passed", "Median", "Not run"}};
  for (const Tally& tally : cell.tallies) {
    table.push_back({tally.tested.name(), name_of(tally.role), std::to_string(tally.failed),
                     std::to_string(tally.passed), figure_of(tally), tally.why_not_run});
  }
  return table;
}

std::string nccl_section(const CellResult& cell) {
  const auto used = std::ranges::find_if(
      cell.tallies, [](const Tally& tally) { return tally.nccl && !tally.nccl->settings.empty(); });
  if (used == cell.tallies.end()) return {};
  const NcclUse& nccl = used->nccl.value();
  Table table = {{"NCCL " + nccl.version, nccl.library, "Set by"}};
  for (const NcclSetting& setting : nccl.settings)
    table.push_back({setting.name, setting.value, setting.from_user ? "the user" : "krepro"});
  return table_of(table);
}

std::string failure_section(const Tally& tally) {
  const Trial& trial = tally.first_failure.value();
  const std::string rank = trial.cause_rank ? fmt::format(" on rank {}", *trial.cause_rank) : "";
  std::string text =
      escape_markdown(fmt::format("First failure of {}, at stage {}{}: {}{}{}", tally.tested.name(),
                                  trial.stage, rank, describe_failure(trial),
                                  trial.detail.empty() ? "" : "; ", trial.detail)) +
      ".\n\n";
  for (const std::string& line : failure_details(trial)) text += code_line(line);
  if (!text.ends_with("\n\n")) text += '\n';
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

/// The one that decides the cell, then the first of each other test that failed.
std::vector<const Tally*> failures_by_test(const CellResult& cell) {
  std::vector<const Tally*> failures;
  if (const Tally* deciding = cell.failing_tally()) failures.push_back(deciding);
  for (const Tally& tally : cell.tallies) {
    const auto same_test = [&](const Tally* other) {
      return other->tested.test_name() == tally.tested.test_name();
    };
    if (tally.failed > 0 && tally.role != Role::explains &&
        std::ranges::none_of(failures, same_test))
      failures.push_back(&tally);
  }
  return failures;
}

std::string steps_to_repeat(const Plan& plan, const CellSpec& cell, const Case& tested) {
  const std::string command = code_line(reproducer_line(plan, cell, tested));
  if (tested.test == TestKind::custom)
    return escape_markdown("The owner's test " + tested.test_name()) + " runs:\n\n" + command +
           '\n';
  std::string text = "On a machine with an RDMA device (Soft-RoCE will do) and libibverbs-dev";
  if (tested.test != TestKind::reg_mr) {
    const std::string nccl = is_nccl_version(cell.nccl) ? " " + cell.nccl : "";
    text = fmt::format(
        "On {} machines with {}, where RANK counts from 0 and FIRST is rank 0's address",
        plan.node_count(), runs_nccl(tested.test) ? "CUDA and NCCL" + nccl : "perftest");
  }
  return text + ":\n\n" + code_line("cd repro") + code_line(build_line(tested.test)) + command +
         '\n';
}

/// Each failure of the first cell that has any, or else the first test under the most pressure.
std::string reproduce_section(const RunResult& run) {
  const Plan& plan = run.header.plan;
  std::string text;
  for (const CellResult& cell : run.cells) {
    for (const Tally* failing : failures_by_test(cell))
      text += steps_to_repeat(plan, cell.asked, failing->tested);
    if (!text.empty()) break;
  }
  if (text.empty()) {
    const CellResult& cell = run.cells.front();
    const auto weight = [](const Tally& tally) {
      return std::pair(tally.role, tally.tested.pressure);
    };
    text = steps_to_repeat(plan, cell.asked,
                           std::ranges::max_element(cell.tallies, {}, weight)->tested);
  }
  return "## Reproduce it\n\n" + text +
         "A reproducer exits 0 if every trial passes, 1 if one fails, and 125 if it could not "
         "run.\n\n";
}

std::string cell_section(const RunResult& run, const CellResult& cell) {
  std::string text =
      fmt::format("### {}: {}\n\nWhy: {}\n\n", name_of(cell.verdict),
                  escape_markdown(cell_name(run, cell)), escape_markdown(explain_verdict(cell)));
  for (const std::string& warning : warnings_of(run, cell))
    text += "- warning: " + escape_markdown(warning) + '\n';
  for (const Finding& finding : cell.findings) {
    text += fmt::format("- {}: {}\n", name_of(finding.severity),
                        escape_markdown(describe_finding(finding)));
  }
  if (!text.ends_with("\n\n")) text += '\n';
  for (const Tally* failing : failures_by_test(cell)) text += failure_section(*failing);
  if (cell.boot) {
    text += table_of(tally_table(cell)) + nccl_section(cell);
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

std::string build_line(TestKind program) {
  const bool is_reg_mr = program == TestKind::reg_mr;
  return fmt::format("g++ -std=c++20 -O2 -pthread {}.cpp -o {}{}",
                     is_reg_mr ? "reg_mr" : name_of(program), name_of(program),
                     is_reg_mr ? " -libverbs" : "");
}

std::string reproducer_line(const Plan& plan, const CellSpec& cell, const Case& tested) {
  const std::vector<TestSpec> tests = plan.tests();
  TestSpec test = *std::ranges::find_if(tests, [&](const TestSpec& each) {
    return cell.includes(each) && std::ranges::count(each.cases(), tested) > 0;
  });
  if (const auto* custom = std::get_if<CustomTest>(&test.test))
    return shell_line({"sh", "-c", custom->command});
  if (auto* reg_mr = std::get_if<RegMrTest>(&test.test)) {
    reg_mr->buffers = {BufferKind::plain};
    if (tested.buffer != BufferKind::plain) reg_mr->buffers.push_back(tested.buffer);
    reg_mr->sizes = {tested.size};
  }
  std::string line;
  for (const auto& [name, value] : test.environment) {
    if (runs_nccl(tested.test) && name.starts_with("NCCL_"))
      line += fmt::format("{}={} ", name, shell_line({value}));
  }
  line += "./" + shell_line(test.command());
  return test.is_ranked()
             ? line + fmt::format(" --ranks={} --rank=RANK --master=FIRST", plan.node_count())
             : line;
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
  text += reproduce_section(run);
  text += "## Cells\n\n";
  for (const CellResult& cell : run.cells) text += cell_section(run, cell);
  return text + "Check this bundle with `sha256sum -c SHA256SUMS`.\n";
}

}  // namespace krepro
