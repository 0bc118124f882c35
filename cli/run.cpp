#include <iostream>

#include "cli/drive.hpp"
#include "reports/json_report.hpp"
#include "reports/terminal.hpp"

namespace krepro {

ExitCode RunCommand::execute(bool json) const {
  const std::optional<Config> file = config ? std::optional(read_config(*config)) : std::nullopt;
  PlanOverrides all = overrides;
  all.environment = nccl_variables();
  const Plan plan = make_plan(file, all);
  if (plan_only) {
    std::cout << (json ? render_plan_json(plan) : render_plan(plan));
    return ExitCode::pass;
  }
  const RunFolder folder = create_run(out ? expand_home(*out) : default_store(), plan, file);
  if (out) link_into_default_store(folder);
  return drive_run(folder, {.is_new = true, .json = json, .jobs = jobs});
}

}  // namespace krepro
