#include "cli/drive.hpp"

#include <iostream>

#include "base/interrupt.hpp"
#include "cli/progress.hpp"
#include "matrix/backend.hpp"
#include "reports/json_report.hpp"
#include "reports/terminal.hpp"

namespace krepro {
namespace {

fs::path node_programs() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/krepro";
}

std::string command_on(const char* subcommand, const RunFolder& folder) {
  return shell_line({"krepro", subcommand, folder.path});
}

void finish_run(Journal& journal, const RunFolder& folder, const DriveOptions& options) {
  const RunRecord& record = journal.record();
  const Planner planner = matrix_planner(record.header.plan);
  const ScratchFolder scratch(folder.scratch());
  if (!work_remains(record.header.plan, record.history)) return;
  Clusters clusters;
  try {
    clusters = prepare_clusters(record.header.plan, node_programs(), scratch.path, options.jobs);
  } catch (const std::exception&) {
    if (options.is_new) discard_run(folder);
    throw;
  }
  const std::size_t lanes = std::clamp<std::size_t>(visits_left(record.header.plan, record.history),
                                                    1, clusters.side_by_side);
  try {
    run_steps(planner, journal, folder, clusters.make, lanes, Progress(record, lanes));
  } catch (const std::exception& error) {
    throw RunStopped(std::string("the run stopped: ") + error.what() +
                     ". Put that right, then run: " + command_on("resume", folder));
  }
}

std::string next_step(const RunResult& result, const RunFolder& folder) {
  if (result.header.plan.backend == Backend::local &&
      has_finding(result.cells.front().findings, FindingId::no_rdma_device)) {
    return "./dev demo";
  }
  return command_on("report", folder);
}

}  // namespace

bool stdout_takes_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

ExitCode drive_run(const RunFolder& folder, const DriveOptions& options) {
  Journal journal(folder.journal());
  catch_interrupts();
  try {
    finish_run(journal, folder, options);
  } catch (const Interrupted&) {
    std::cerr << "\nStopped, with no guest or test left running.\nNext: "
              << command_on("resume", folder) << '\n';
    throw;
  }
  const RunResult result = judge_run(journal.record());
  if (options.json) {
    std::cout << render_json(result, folder.path);
  } else {
    std::cout << render_terminal(result, stdout_takes_colour())
              << "Next: " << next_step(result, folder) << '\n';
  }
  if (result.verdict == Verdict::fail) return ExitCode::fail;
  return result.verdict == Verdict::pass ? ExitCode::pass : ExitCode::inconclusive;
}

}  // namespace krepro
