#include <iostream>

#include "cli/drive.hpp"
#include "cli/run_origin.hpp"
#include "matrix/lifting.hpp"
#include "matrix/planner.hpp"
#include "reports/nodes/status.hpp"
#include "reports/render/json_report.hpp"
#include "reports/render/terminal.hpp"

namespace krepro {
std::optional<Config> RunCommand::read_file() const {
  return config ? std::optional(read_config(*config)) : std::nullopt;
}

PlanOverrides RunCommand::all_overrides() const {
  PlanOverrides all = overrides;
  all.environment = nccl_variables();
  return all;
}

ExitCode RunCommand::execute(bool json) const {
  const std::optional<Config> file = read_file();
  return start(make_plan(file, all_overrides()), file, json);
}

ExitCode RunCommand::start(Plan plan, const std::optional<Config>& file, bool json) const {
  const fs::path store = out ? expand_home(*out) : default_store();
  // Before there is a newer run for "latest" to mean.
  const auto earlier = origin ? std::optional(find_run(*origin)) : std::nullopt;
  std::optional<Fleet> fleet;
  std::string preview;
  bool needs_consent = false;
  if (plan.backend == Backend::ssh) {
    std::cerr << "Looking at the nodes.\n";
    Preview found = survey_nodes(plan, fleet.emplace(plan.ssh), node_programs(), store);
    if (plan.verification && plan.verification->lift_holds)
      std::ranges::copy(check_lifting_ahead(plan, *fleet), std::back_inserter(found.cautions));
    preview = render_preview(plan, found);
    needs_consent = plan.reboots() || !found.nccl_offered.empty();
  }
  if (plan_only) {
    std::cout << (json ? render_plan_json(plan) : render_plan(plan) + preview);
    return ExitCode::pass;
  }
  if (needs_consent || plan.search || plan.verification) std::cerr << render_plan(plan) << preview;
  if (needs_consent) confirm(yes);
  const RunFolder folder = create_run(store, plan, file);
  if (out) link_into_default_store(folder);
  try {
    if (earlier) note_origin(folder, *earlier);
    const Journal in_use(folder.journal());  // `before` may take minutes, and is part of the run
    note_controller(folder);
    if (fleet && work_remains(plan, History())) stop_workloads(*fleet, plan.reboots());
  } catch (const std::exception&) {
    discard_run(folder);
    throw;
  }
  fleet.reset();
  return drive_run(folder, {.is_new = true, .json = json, .jobs = jobs});
}

}  // namespace krepro
