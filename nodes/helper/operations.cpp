#include "nodes/helper/operations.hpp"

#include <thread>

#include "base/error.hpp"
#include "nodes/helper/blockers.hpp"
#include "nodes/helper/boot_files.hpp"
#include "nodes/helper/holds.hpp"
#include "nodes/helper/position.hpp"
#include "nodes/helper/survey.hpp"
#include "nodes/helper/system/caller.hpp"
#include "nodes/helper/transaction.hpp"
#include "nodes/helper/units.hpp"
#include "nodes/helper/workload.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

/// Given up on the way home, which has files to write though a run has filled the disk.
constexpr const char* kRoomToReturn = "spare";

void remove_traces(const Machine& machine) {
  machine.remove(machine / kCheckedDebs);
  machine.remove(machine / kSessionFolder);
  remove_units(machine);
  machine.sync();
}

Session begin(const Machine& machine, const SessionConfig& terms) {
  if (std::optional<Session> session = Session::load(machine)) {
    if (session->terms.run != terms.run)
      throw Error(held_by(*session).cause, held_by(*session).remedy);
    if (session->returning)
      throw Error("it is on its way home", "Wait for that, or run krepro restore");
    return *session;
  }
  const Blockers blockers = find_node_blockers(machine, running_release(machine));
  if (!blockers.empty()) throw Error(blockers.front().cause, blockers.front().remedy);
  Session session;
  session.terms = terms;
  session.terms.user = Caller::from_sudo().name;
  session.home = find_home(machine);
  session.driver = session.home.driver;
  session.home_addresses = count_rdma_addresses(machine);
  session.resumed_in = boot_id(machine);
  try {
    // The units come first and go last, so that after any power cut they are there to tidy up.
    install_units(machine);
    machine.remove(machine / kSessionFolder);
    note_boot_files(machine, session);
    machine.reserve(Session::file(machine, kRoomToReturn), 64 * kMiB);
    session.save(machine);
  } catch (const std::exception&) {
    remove_traces(machine);
    throw;
  }
  // The plan showed it, and this run's own `after` takes its place.
  forget_workload_trouble(machine);
  start_tending(machine);
  pin_home(machine, session);
  return session;
}

void end_session(const Machine& machine, Session& session) {
  roll_back(machine, session, Extent::everything);
  restore_boot_files(machine, session);
  // Before the session ends, so that a power cut repeats the command rather than loses it.
  restart_workload(machine, session.terms);
  machine.remove(Session::file(machine, "session.json"));
  machine.sync_folder(machine / kSessionFolder);
  remove_traces(machine);
}

/// True if it needs a reboot to finish.
bool return_home(const Machine& machine, Session& session, bool will_reboot) {
  machine.remove(Session::file(machine, kRoomToReturn));
  const bool was_returning = std::exchange(session.returning, true);
  session.trouble.clear();
  session.save(machine);
  try {
    pin_home(machine, session);
    if (session.driver != session.home.driver) roll_back(machine, session, Extent::driver);
    mend_home(machine, session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save(machine);
    if (trial_token(machine).empty()) throw;  // otherwise home's own kernel gets to try too
  }
  if (!trial_token(machine).empty() || (will_reboot && !was_returning)) return true;
  // It came home while the other driver was installed. Twice is enough: it may never load.
  if (session.driver_was_switched && loaded_driver(machine) != session.home.driver &&
      session.reboots_for_driver++ < 2) {
    session.save(machine);
    return true;
  }
  try {
    end_session(machine, session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save(machine);
    throw;
  }
  return false;
}

void reboot_now(const Machine& machine) {
  machine.run_tool({"systemctl", "reboot", "--no-block", "--check-inhibitors=no"});
}

struct Operations {
  const Machine& machine;

  HelperReply operator()(const LookRequest& request) const {
    const std::optional<Session> session =
        request.settle && !trial_token(machine).empty() ? Session::load(machine) : std::nullopt;
    if (!session) return position(machine);
    if (session->attempt.token == trial_token(machine))
      note_as_proven(machine, session->attempt.combination);
    // sshd answers while the rest is still starting, and a port waits for its peer's boot too.
    const auto is_up = [&] {
      return count_rdma_addresses(machine) >= session->home_addresses &&
             (session->driver == "" || !loaded_driver(machine).empty());
    };
    for (const Deadline deadline = machine.system().now() + 2min;
         !is_up() && machine.system().now() < deadline;)
      machine.system().pause(200ms);
    return position(machine);
  }

  HelperReply operator()(const SurveyRequest& request) const {
    return survey_node(machine, request);
  }

  HelperReply operator()(const BugReportRequest& request) const {
    return capture_bug_report(request);
  }

  HelperReply operator()(const HoldRequest& request) const { return answer_hold(machine, request); }

  HelperReply operator()(const RefreshRequest&) const {
    machine.run_tool({"apt-get", "update"});
    return position(machine);
  }

  HelperReply operator()(const BeginRequest& request) const {
    const Fd lock = lock_node(machine);
    begin(machine, request.terms);
    return position(machine);
  }

  HelperReply operator()(const ArmRequest& request) const {
    const Fd lock = lock_node(machine);
    Session session = begin(machine, request.terms);
    try {
      session.attempt = {request.token, install_candidate(machine, session, request.wanted),
                         boot_id(machine)};
      session.attempt.combination = combination_name(session.attempt.release, request.cmdline,
                                                     request.wanted.driver, session.home.driver);
    } catch (const std::exception&) {
      if (!session.driver) roll_back(machine, session, Extent::everything);
      throw;
    }
    session.save(machine);
    arm_trial(machine, session, request.cmdline);
    return position(machine);
  }

  HelperReply operator()(const RebootRequest&) const {
    const Fd lock = lock_node(machine);
    // With no session nothing pins home, and the default could be any kernel.
    const BootState at = position(machine);
    if (at.held || !at.token.empty()) reboot_now(machine);
    return at;
  }

  HelperReply operator()(const ReturnRequest& request) const {
    const Fd lock = lock_node(machine);
    if (std::optional<Session> session = Session::load(machine)) {
      if (request.forget_resume) session->terms.resume.clear();
      return_home(machine, *session, request.will_reboot);
    } else {
      retry_workload(machine);
    }
    BootState at = position(machine);
    if (!at.held) forget_workload_trouble(machine);
    return at;
  }
};

/// Once a boot, and only so often, so that a controller that takes its node down cannot loop.
void restart_controller(const Machine& machine, Session& session) {
  if (session.terms.resume.empty() ||
      std::exchange(session.resumed_in, boot_id(machine)) == boot_id(machine))
    return;
  const bool may = session.resumes++ < session.terms.most_resumes;
  session.save(machine);
  if (!may) return;
  // From a file, since systemd would expand any $ or % in a command's words.
  const fs::path script = machine / "/run/krepro-resume";
  machine.write(script, "exec " + shell_line(as_user(session.terms, session.terms.resume)) + '\n');
  machine.run_tool({"systemd-run", "--unit=krepro-resume", "--collect", "--no-block",
                    "--description=krepro: the run's controller", "sh", script});
}

}  // namespace

HelperReply answer(const Machine& machine, const HelperRequest& request) {
  return std::visit(Operations{machine}, request);
}

void tend(const Machine& machine) {
  std::optional<Session> session = Session::load(machine);
  if (!session) {
    const Fd lock = lock_node(machine);
    if (!Session::load(machine)) remove_traces(machine);
    return;
  }
  machine.write(machine / kLeaseFile, "");
  machine.run_tool({"chown", session->terms.user, machine / kLeaseFile});
  if (!session->terms.resume.empty()) {
    const Fd lock = lock_node(machine);
    if ((session = Session::load(machine))) restart_controller(machine, *session);
  }
  if (!session || !trial_token(machine).empty()) return;
  for (Lease lease(machine, session->terms.deadline_s); !session->returning && !lease.has_run_out();
       machine.system().pause(1s)) {
    if (!fs::exists(machine / kSessionFolder)) return;
  }
  const Fd lock = lock_node(machine);
  if ((session = Session::load(machine)) && return_home(machine, *session, false))
    reboot_now(machine);
}

}  // namespace krepro
