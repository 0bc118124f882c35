#include "reports/render/reproduce.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "reports/analysis/contrast.hpp"
#include "reports/render/overview.hpp"

namespace krepro {
namespace {

Document steps_to_repeat(const RunPlan& plan, const CellSpec& cell, const Tally& tally) {
  const std::string command = reproducer_line(plan, cell, tally.tested);
  if (tally.tested.is_own())
    return {Paragraph{"The owner's test " + tally.tested.test_name() + " runs:"}, Code{{command}}};
  const TestKind& kind = tally.kind;
  const std::string with = (kind.needs.empty() ? "" : " with " + kind.needs) +
                           (kind.uses_nccl && is_nccl_version(cell.nccl) ? " " + cell.nccl : "");
  const std::string text =
      kind.is_ranked
          ? fmt::format("On {} machines{}, where RANK counts from 0 and FIRST is rank 0's address:",
                        plan.node_count(), with)
          : "On a machine" + with + ':';
  return {Paragraph{text}, Code{{"cd repro", build_line(kind), command}}};
}

/// To go before a command. A shell takes no quoted name for a variable's, but env does.
std::string nccl_assignments(const Environment& environment) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string words;
  bool needs_env = false;
  for (const auto& [name, value] : environment) {
    if (!name.starts_with("NCCL_")) continue;
    needs_env |= !std::ranges::all_of(name, is_plain);
    words += fmt::format("{}={} ", shell_line({name}), shell_line({value}));
  }
  return needs_env ? "env " + words : words;
}

}  // namespace

std::string source_file(const TestKind& kind) {
  return boost::replace_all_copy(kind.program, "-", "_") + ".cpp";
}

std::string build_line(const TestKind& kind) {
  // A stored run says what these are, and may be someone else's.
  std::vector<std::string> words = {"g++", "-std=c++20", "-O2", "-pthread", source_file(kind),
                                    "-o",  kind.program};
  for (const std::string_view library : split(kind.libraries)) words.emplace_back(library);
  return shell_line(words);
}

std::string reproducer_line(const RunPlan& plan, const CellSpec& cell, const Case& tested) {
  const std::vector<TestSpec> tests = plan.tests();
  TestSpec test = *std::ranges::find_if(tests, [&](const TestSpec& each) {
    return cell.includes(each) && std::ranges::count(each.cases, tested) > 0;
  });
  if (tested.is_own()) return shell_line({"sh", "-c", test.option("command")});
  for (auto& [name, value] : test.options) {
    if (name == "buffer")
      value = tested.buffer == BufferKind::plain ? "plain" : "plain," + name_of(tested.buffer);
    if (name == "size" && tested.is_reg_mr()) value = tested.size.name();
  }
  std::string line = test.kind.uses_nccl ? nccl_assignments(test.environment) : "";
  line += "./" + shell_line(test.command());
  return test.kind.is_ranked
             ? line + fmt::format(" --ranks={} --rank=RANK --master=FIRST", plan.node_count())
             : line;
}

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

Document steps_to_reproduce(const RunResult& run, const CellResult& cell) {
  std::vector<const Tally*> tallies = failures_by_test(cell);
  if (cell.is_worse) {
    const auto is_worst = [&](const Tally& tally) { return tally.tested == cell.worse_case; };
    const auto worst = std::ranges::find_if(cell.tallies, is_worst);
    const CellResult* good = run.search ? find_contrast(run).good : &run.cells.front();
    Document steps = {Paragraph{
        fmt::format("Boot {}, and then {}, and stop other workloads. On each, look for this: {}.",
                    good != nullptr ? cell_name(run, *good) : "a good one", cell_name(run, cell),
                    cell.reason)}};
    return worst == cell.tallies.end()
               ? steps
               : steps + steps_to_repeat(run.header.plan, cell.asked, *worst);
  }
  if (tallies.empty()) {
    const auto weight = [](const Tally& tally) {
      return std::pair(tally.role, tally.tested.pressure);
    };
    tallies = {&*std::ranges::max_element(cell.tallies, {}, weight)};
  }
  Document steps = {Paragraph{"Boot " + cell_name(run, cell) + ", and stop other workloads."}};
  for (const Tally* tally : tallies) steps += steps_to_repeat(run.header.plan, cell.asked, *tally);
  return steps + Document{Paragraph{"A reproducer exits 0 if every trial passes, 1 if one fails, "
                                    "and 125 if it could not run."}};
}

}  // namespace krepro
