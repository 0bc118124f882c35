#include "matrix/executor.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "diagnosis/node_rules.hpp"

namespace krepro {
namespace {

Observed observe(const NodeState& node, double floor_percent) {
  const MemoryState& memory = node.snapshot.memory;
  return {node.identity,
          diagnose_kho(node),
          memory.kib("MemTotal"),
          memory.kib("MemFree"),
          memory.kib("CmaTotal"),
          memory.kib("CmaFree"),
          diagnose_node(node, floor_percent)};
}

void store(const NodeState& node, const fs::path& folder) {
  Json state = node;
  // These two are for people to read and compare, so they get files of their own.
  const auto set_apart = [&](const char* key, const char* file, const std::string& text) {
    write_file(folder / file, text);
    state[key] = {{"file", file}};
  };
  if (const auto& config = node.kernel_config.value)
    set_apart("kernel_config", "kernel.config", *config);
  if (const auto& log = node.kernel_log.value)
    set_apart("kernel_log", "kernel-boot.log", format_log(*log));
  write_file(folder / "state.json", dump_json(state, 1) + '\n');
}

}  // namespace

Entry Executor::execute(const Step& step, bool continuing) {
  continuing_ = continuing;
  return std::visit([this](const auto& held) { return Entry(perform(held)); }, step);
}

BootResult Executor::perform(const BootStep& step) {
  const fs::path logs = folder_.visit(step.visit);
  BootResult result{step.visit};
  try {
    const BootTarget target = plan_.targets().at(step.cell);
    result.booted =
        continuing_ ? cluster_->continue_boot(target, logs) : cluster_->boot(target, logs);
    for (const auto& node : cluster_->nodes()) {
      const NodeState state = node->inspect();
      store(state, node_folder(logs, result.nodes.size()));
      result.nodes.push_back(observe(state, plan_.floor_percent));
    }
  } catch (const NodeLost& lost) {
    result.fault = lost.fault;
    result.nodes.clear();
  }
  return result;
}

TestResults Executor::perform(const TestStep& step) {
  TestResults results{step.visit};
  const fs::path logs = folder_.visit(step.visit);
  for (const TestRun& run :
       cluster_->run_test(plan_.tests().at(step.test), logs, fmt::format("test-{}", step.test))) {
    const fs::path folder = node_folder(logs, results.nodes.size());
    write_file(folder / fmt::format("snapshots-test-{}.json", step.test),
               dump_json(run.snapshots(), 1) + '\n');
    write_file(folder / fmt::format("kernel-test-{}.log", step.test),
               format_log(run.result().kernel_log()));
    results.nodes.push_back(run.result());
  }
  return results;
}

HomeResult Executor::perform(const HomeStep& step) {
  cluster_->go_home();
  return {step.visit};
}

}  // namespace krepro
