#include "reports/render/reproduce.hpp"

#include <fmt/format.h>

#include "reports/render/overview.hpp"

namespace krepro {
namespace {

Document steps_to_repeat(const Plan& plan, const CellSpec& cell, const Case& tested) {
  const std::string command = reproducer_line(plan, cell, tested);
  if (tested.test == TestKind::custom)
    return {Paragraph{"The owner's test " + tested.test_name() + " runs:"}, Code{{command}}};
  std::string text = "On a machine with an RDMA device (Soft-RoCE will do) and libibverbs-dev";
  if (tested.test != TestKind::reg_mr) {
    const std::string nccl = is_nccl_version(cell.nccl) ? " " + cell.nccl : "";
    text = fmt::format(
        "On {} machines with {}, where RANK counts from 0 and FIRST is rank 0's address",
        plan.node_count(), runs_nccl(tested.test) ? "CUDA and NCCL" + nccl : "perftest");
  }
  return {Paragraph{text + ':'}, Code{{"cd repro", build_line(tested.test), command}}};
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

std::string source_file(TestKind program) {
  return (program == TestKind::reg_mr ? "reg_mr" : name_of(program)) + ".cpp";
}

std::string build_line(TestKind program) {
  return fmt::format("g++ -std=c++20 -O2 -pthread {} -o {}{}", source_file(program),
                     name_of(program), program == TestKind::reg_mr ? " -libverbs" : "");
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
  std::string line = runs_nccl(tested.test) ? nccl_assignments(test.environment) : "";
  line += "./" + shell_line(test.command());
  return test.is_ranked()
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
  if (tallies.empty()) {
    const auto weight = [](const Tally& tally) {
      return std::pair(tally.role, tally.tested.pressure);
    };
    tallies = {&*std::ranges::max_element(cell.tallies, {}, weight)};
  }
  Document steps = {Paragraph{"Boot " + cell_name(run, cell) + ", and stop other workloads."}};
  for (const Tally* tally : tallies)
    steps += steps_to_repeat(run.header.plan, cell.asked, tally->tested);
  return steps + Document{Paragraph{"A reproducer exits 0 if every trial passes, 1 if one fails, "
                                    "and 125 if it could not run."}};
}

}  // namespace krepro
