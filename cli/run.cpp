#include <iostream>

#include "cli/drive.hpp"
#include "matrix/planner.hpp"
#include "reports/json_report.hpp"
#include "reports/status.hpp"
#include "reports/terminal.hpp"

namespace krepro {
namespace {

/// The last check, and the first change. A workload that will not stop leaves the others restarted.
void stop_workloads(Fleet& fleet) {
  try {
    if (!fleet.settings().before.empty()) fleet.clear_workloads();
  } catch (const std::exception&) {
    fleet.restart_workloads(fleet.all());
    throw;
  }
}

}  // namespace

ExitCode RunCommand::execute(bool json) const {
  const std::optional<Config> file = config ? std::optional(read_config(*config)) : std::nullopt;
  PlanOverrides all = overrides;
  all.environment = nccl_variables();
  Plan plan = make_plan(file, all);
  const fs::path store = out ? expand_home(*out) : default_store();
  std::optional<Fleet> fleet;
  std::string preview;
  if (plan.backend == Backend::ssh) {
    std::cerr << "Looking at the nodes.\n";
    const Preview found = survey_nodes(plan, fleet.emplace(plan.ssh), node_programs(), store);
    if (plan.reboots()) preview = render_preview(plan, found);
  }
  if (plan_only) {
    std::cout << (json ? render_plan_json(plan) : render_plan(plan) + preview);
    return ExitCode::pass;
  }
  if (plan.reboots()) {
    std::cerr << render_plan(plan) << preview;
    confirm(yes);
  }
  const RunFolder folder = create_run(store, plan, file);
  if (out) link_into_default_store(folder);
  try {
    if (fleet && work_remains(plan, History())) stop_workloads(*fleet);
  } catch (const std::exception&) {
    discard_run(folder);
    throw;
  }
  fleet.reset();
  return drive_run(folder, {.is_new = true, .json = json, .jobs = jobs});
}

}  // namespace krepro
