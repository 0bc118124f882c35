#include "cli/drive.hpp"

#include <fcntl.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "cli/progress.hpp"
#include "matrix/backend.hpp"
#include "nodes/ssh/dependence.hpp"
#include "reports/nodes/holds_report.hpp"
#include "reports/nodes/next_steps.hpp"
#include "reports/render/json_report.hpp"
#include "reports/render/terminal.hpp"
#include "reports/text/next_line.hpp"

namespace krepro {
namespace {

std::string command_on(const char* subcommand, const RunFolder& folder) {
  return shell_line({own_name(), subcommand, folder.path});
}

/// The controller's own trouble is no reason to leave the nodes in a trial.
void finish_or_send_home(Journal& journal, const RunFolder& folder, const DriveOptions& options) {
  try {
    finish_run(journal, folder, options);
  } catch (const RunStopped& stopped) {
    if (journal.record().header.plan.reboots()) {
      std::cerr << "krepro: " << printable(stopped.what()) << "\nBringing the nodes home.\n";
      const Fd mark(creat(folder.stop_mark().c_str(), 0644));  // it may well fail on a full disk
    }
    const JournalHeader& run = journal.record().header;
    if (run.plan.backend == Backend::ssh) send_home(run.plan.ssh, run.id, run.plan.reboots());
    throw;
  }
}

}  // namespace

void stop_workloads(Fleet& fleet, bool will_reboot) {
  if (fleet.settings().before.empty()) return;
  try {
    fleet.clear_workloads();
    if (will_reboot) refuse_hard_mounts(fleet);
  } catch (const std::exception& error) {
    try {
      fleet.restart_workloads(fleet.all());
    } catch (const WorkloadDown& down) {
      throw WorkloadDown(error.what() + (' ' + std::string(down.what())));
    }
    throw;
  }
}

void note_controller(const RunFolder& folder) {
  write_file(folder.controller_pid(), std::to_string(getpid()));
}

void send_home(const SshSettings& ssh, const std::string& run, bool may_hold_them) {
  Fleet fleet(ssh);
  // A node that the run holds restarts its own workloads.
  std::vector<Host*> unheld;
  for (const NodeStatus& node : look_at_nodes(fleet)) {
    if (node.is_home())
      unheld.push_back(&*std::ranges::find(fleet.hosts(), node.name, &Host::name));
  }
  std::string trouble;
  try {
    fleet.restart_workloads(unheld);
  } catch (const WorkloadDown& down) {
    trouble = down.what();
    std::cerr << printable(trouble) << '\n';  // this machine may be about to reboot
  }
  if (may_hold_them) fleet.bring_home(run);
  if (!trouble.empty()) throw WorkloadDown(trouble);
}

void finish_run(Journal& journal, const RunFolder& folder, const DriveOptions& options) {
  const RunRecord& record = journal.record();
  const Planner planner = planner_for(record.header.plan);
  const ScratchFolder scratch(folder.scratch());
  if (!work_remains(record.header.plan, record.history)) return;
  note_controller(folder);
  Clusters clusters;
  try {
    clusters = prepare_clusters(record.header, folder, node_programs(), options.jobs);
  } catch (const std::exception&) {
    if (options.is_new) discard_run(folder);
    throw;
  }
  const std::size_t lanes = std::clamp<std::size_t>(visits_left(record.header.plan, record.history),
                                                    1, clusters.side_by_side);
  try {
    run_steps(planner, journal, folder, clusters.make, lanes, Progress(record, lanes),
              options.at_boot);
  } catch (const NeedsAPerson& error) {
    throw NeedsAPerson(error.what() + (" Then run: " + command_on("resume", folder)));
  } catch (const std::exception& error) {
    throw RunStopped(std::string("the run stopped: ") + error.what() +
                     ". Put that right, then run: " + command_on("resume", folder));
  }
}

fs::path node_programs() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/krepro";
}

void confirm(bool yes) {
  if (yes) return;
  if (isatty(STDIN_FILENO) == 0)
    throw Error("there is no terminal on which to ask", "Add --yes to agree");
  std::cerr << "Go on? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  std::ranges::transform(answer, answer.begin(), [](unsigned char c) { return std::tolower(c); });
  if (trim(answer) != "y" && trim(answer) != "yes")
    throw Error("nothing was changed", "Answer y to go on");
}

bool stdout_takes_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

ExitCode drive_run(const RunFolder& folder, const DriveOptions& options) {
  Journal journal(folder.journal());
  const Plan& plan = journal.record().header.plan;
  catch_interrupts();
  try {
    finish_or_send_home(journal, folder, options);
  } catch (const Interrupted& interrupted) {
    if (plan.reboots() && interrupted.signal == SIGINT) write_file(folder.stop_mark(), "");
    std::cerr << "\nStopped, with no guest or test left running.\n";
    if (plan.reboots()) {
      std::cerr << "The nodes go home by themselves after " << plan.ssh.deadline_s.count()
                << " s, or now with: "
                << printable(shell_line(on_these_nodes({"restore"}, plan.ssh))) << '\n';
    } else if (plan.backend == Backend::ssh) {
      forget_interrupt();
      Fleet fleet(plan.ssh);
      fleet.restart_workloads(fleet.all());
    }
    std::cerr << next_after_stop(folder.path);
    throw;
  } catch (const ControllerMustReboot& request) {
    std::cerr << "This machine reboots now, and the run goes on by itself.\n"
              << next_after_reboot(plan.ssh);
    if (options.json)
      std::cout << render_json(judge_run(journal.record()), folder.path) << std::flush;
    request.reboot();
    return ExitCode::inconclusive;
  }
  const RunResult result = judge_run(journal.record());
  std::optional<HoldOutcome> holds;
  if (plan.verification && plan.verification->lift_holds && !fs::exists(folder.lift_mark())) {
    write_file(folder.lift_mark(), "");
    holds = lift_holds(result, Consent::given);
    write_file(folder.lift_mark(), render_hold_result(*holds, plan.ssh));
  }
  return show_result(result, folder, holds, options.json);
}

ExitCode show_result(const RunResult& result, const RunFolder& folder,
                     const std::optional<HoldOutcome>& holds, bool json) {
  const bool is_refused = holds && !holds->refused.empty();
  if (json) {
    std::cout << render_json(result, folder.path, holds);
  } else {
    std::cout << render_terminal(result, stdout_takes_colour())
              << (result.header.plan.reboots() ? "Every node is home.\n" : "")
              << (is_refused || (holds && holds->applied)
                      ? render_hold_result(*holds, result.header.plan.ssh)
                      : next_after_run(result, folder.path));
  }
  if (!result.workload_trouble.empty()) {
    std::cerr << "krepro: " << printable(result.workload_trouble) << '\n';
    return ExitCode::needs_a_person;
  }
  if (result.search)
    return result.search->conclusion == Conclusion::culprit ? ExitCode::pass
                                                            : ExitCode::inconclusive;
  if (result.verdict == Verdict::fail) return ExitCode::fail;
  if (result.verdict != Verdict::pass) return ExitCode::inconclusive;
  return is_refused ? ExitCode::refused : ExitCode::pass;
}

}  // namespace krepro
