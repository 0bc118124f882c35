#include <fcntl.h>

#include <iostream>

#include "base/new_file.hpp"
#include "cli/drive.hpp"
#include "nightly/nightly_run.hpp"
#include "planners/runs/own_runs.hpp"
#include "planners/runs/run_plan.hpp"

namespace krepro {

ExitCode ResumeCommand::execute(bool json) const {
  const RunFolder folder = find_run(run);
  const RunRecord record = read_journal(folder.journal());
  const RunPlan& plan = record.header.plan;
  // Not by drive_run, which writes in the folder and may lift holds even when no step is left.
  if (!is_own_run(folder) && !at_boot && !work_remains(plan, record.history))
    return show_result(judge_run(record), folder, std::nullopt, json);
  require_own_run(folder);
  make_private_directory(folder.path);
  if (at_boot) {
    if (plan.night.empty() && fs::exists(folder.stop_mark())) return ExitCode::inconclusive;
    const Fd log = open_file(folder.controller_log(), O_WRONLY | O_CREAT | O_APPEND);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(log.get(), stream);
    if (!plan.night.empty()) return show_night(carry_night_on(plan.night), false);
  } else if (plan.reboots() && work_remains(plan, record.history)) {
    std::cerr << "This brings the nodes home, and reboots them "
              << count_of(boots_left(plan, record.history), "more time")
              << " for the rest of the run. To undo: krepro restore\n";
    confirm(yes);
    fs::remove(folder.stop_mark());
  }
  return drive_run(folder, {.at_boot = at_boot, .jobs = jobs}, json);
}

}  // namespace krepro
