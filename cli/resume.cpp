#include <fcntl.h>

#include <iostream>

#include "cli/drive.hpp"
#include "matrix/planner.hpp"

namespace krepro {

ExitCode ResumeCommand::execute(bool json) const {
  const RunFolder folder = find_run(run);
  if (at_boot) {
    if (fs::exists(folder.stop_mark())) return ExitCode::inconclusive;
    const Fd log = open_file(folder.controller_log(), O_WRONLY | O_CREAT | O_APPEND);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(log.get(), stream);
  } else if (const RunRecord record = read_journal(folder.journal());
             record.header.plan.reboots() && work_remains(record.header.plan, record.history)) {
    std::cerr << "This brings the nodes home, and reboots them "
              << count_of(visits_left(record.header.plan, record.history), "more time")
              << " for the rest of the run. To undo: krepro restore\n";
    confirm(yes);
    fs::remove(folder.stop_mark());
  }
  return drive_run(folder, {.is_new = false, .json = json, .jobs = jobs, .at_boot = at_boot});
}

}  // namespace krepro
