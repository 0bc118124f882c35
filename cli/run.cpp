#include <iostream>

#include "cli/drive.hpp"
#include "planners/controller/lifting.hpp"
#include "planners/runs/run_plan.hpp"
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
  return start(RunPlan{make_plan(file, all_overrides())}, file, json);
}

ExitCode RunCommand::start(RunPlan plan, const std::optional<Config>& file, bool json) const {
  const fs::path store = out ? expand_home(*out) : default_store();
  // Before there is a newer run for "latest" to mean.
  const auto earlier = origin ? std::optional(find_run(*origin)) : std::nullopt;
  std::optional<Fleet> fleet;
  std::string preview;
  bool needs_consent = false;
  if (plan.backend().has_fleet) {
    std::cerr << "Looking at the nodes.\n";
    Preview found = survey_nodes(plan, fleet.emplace(plan.ssh), node_programs(), store);
    if (plan.verification() && plan.verification()->lift_holds)
      std::ranges::copy(check_lifting_ahead(plan, *fleet), std::back_inserter(found.cautions));
    preview = render_preview(plan, found);
    needs_consent = plan.reboots() || !found.nccl_offered.empty();
  }
  if (plan_only) {
    std::cout << (json ? render_plan_json(plan) : render_plan(plan) + preview);
    return ExitCode::pass;
  }
  if (needs_consent || plan.search() || plan.verification())
    std::cerr << render_plan(plan) << preview;
  if (needs_consent) confirm(yes);
  const RunFolder folder = create_run(store, plan, file, earlier);
  if (out) link_into_default_store(folder);

  claim_nodes(folder, fleet ? &*fleet : nullptr);
  fleet.reset();
  return drive_run(folder, {.is_new = true, .jobs = jobs}, json);
}

}  // namespace krepro
