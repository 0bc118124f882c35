#include "nodes/helper/operations.hpp"

#include <thread>

#include "base/error.hpp"
#include "nodes/helper/boot_files.hpp"
#include "nodes/helper/hazards.hpp"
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

Session begin(const Terms& terms) {
  if (std::optional<Session> session = Session::load()) {
    if (session->terms.run != terms.run)
      throw Error(held_by(*session).cause, held_by(*session).remedy);
    if (session->returning)
      throw Error("it is on its way home", "Wait for that, or run krepro restore");
    return *session;
  }
  const Hazards hazards = find_node_hazards(Root(), running_release());
  if (!hazards.empty()) throw Error(hazards.front().cause, hazards.front().remedy);
  Session session;
  session.terms = terms;
  session.terms.user = Caller::from_sudo().name;
  session.home = find_home();
  session.driver = session.home.driver;
  session.home_addresses = count_rdma_addresses();
  session.resumed_in = boot_id();
  fs::remove_all(kSessionFolder);
  note_boot_files(session);
  reserve_file(Session::file(kRoomToReturn), 64 * kMiB);
  // The units come first and go last, so that after any power cut they are there to tidy up.
  install_units();
  session.save();
  forget_workload_trouble();  // the plan showed it, and this run's own `after` takes its place
  start_tending();
  pin_home(session);
  return session;
}

void remove_traces() {
  fs::remove_all(kCheckedDebs);
  remove_units();
  fs::remove_all(kSessionFolder);
  sync();
}

void end_session(Session& session) {
  roll_back(session, Extent::everything);
  restore_boot_files(session);
  // Before the session ends, so that a power cut repeats the command rather than loses it.
  restart_workload(session.terms);
  fs::remove(Session::file("session.json"));
  sync_directory(kSessionFolder);
  remove_traces();
}

/// True if it needs a reboot to finish.
bool return_home(Session& session, bool will_reboot) {
  fs::remove(Session::file(kRoomToReturn));
  const bool was_returning = std::exchange(session.returning, true);
  session.trouble.clear();
  session.save();
  try {
    pin_home(session);
    if (session.driver != session.home.driver) roll_back(session, Extent::driver);
    mend_home(session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save();
    if (trial_token().empty()) throw;  // otherwise home's own kernel gets to try too
  }
  if (!trial_token().empty() || (will_reboot && !was_returning)) return true;
  // It came home while the other driver was installed. Twice is enough: it may never load.
  if (session.driver_was_switched && loaded_driver() != session.home.driver &&
      session.reboots_for_driver++ < 2) {
    session.save();
    return true;
  }
  try {
    end_session(session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save();
    throw;
  }
  return false;
}

void reboot_now() { run_tool({"systemctl", "reboot", "--no-block", "--check-inhibitors=no"}); }

struct Operations {
  HelperReply operator()(const LookRequest& request) const {
    const std::optional<Session> session =
        request.settle && !trial_token().empty() ? Session::load() : std::nullopt;
    if (!session) return position();
    if (session->attempt.token == trial_token()) note_as_proven(session->attempt.combination);
    // sshd answers while the rest is still starting, and a port waits for its peer's boot too.
    const auto is_up = [&] {
      return count_rdma_addresses() >= session->home_addresses &&
             (session->driver.empty() || !loaded_driver().empty());
    };
    for (const Deadline deadline = after(2min); !is_up() && Clock::now() < deadline;)
      std::this_thread::sleep_for(200ms);
    return position();
  }

  HelperReply operator()(const SurveyRequest& request) const { return survey_node(request); }

  HelperReply operator()(const BugReportRequest& request) const {
    return capture_bug_report(request);
  }

  HelperReply operator()(const HoldRequest& request) const { return answer_hold(request); }

  HelperReply operator()(const RefreshRequest&) const {
    run_tool({"apt-get", "update"});
    return position();
  }

  HelperReply operator()(const BeginRequest& request) const {
    const Fd lock = lock_node();
    begin(request.terms);
    return position();
  }

  HelperReply operator()(const ArmRequest& request) const {
    const Fd lock = lock_node();
    Session session = begin(request.terms);
    try {
      session.attempt = {request.token, install_candidate(session, request.wanted), boot_id()};
      session.attempt.combination = combination_name(session.attempt.release, request.cmdline,
                                                     request.wanted.driver, session.home.driver);
    } catch (const std::exception&) {
      if (session.driver == "?") roll_back(session, Extent::everything);
      throw;
    }
    session.save();
    arm_trial(session, request.cmdline);
    return position();
  }

  HelperReply operator()(const RebootRequest&) const {
    const Fd lock = lock_node();
    // With no session nothing pins home, and the default could be any kernel.
    const Position at = position();
    if (at.held || !at.token.empty()) reboot_now();
    return at;
  }

  HelperReply operator()(const ReturnRequest& request) const {
    const Fd lock = lock_node();
    if (std::optional<Session> session = Session::load()) {
      if (request.forget_resume) session->terms.resume.clear();
      return_home(*session, request.will_reboot);
    } else {
      retry_workload();
    }
    Position at = position();
    if (!at.held) forget_workload_trouble();
    return at;
  }
};

/// Once a boot, and only so often, so that a controller that takes its node down cannot loop.
void restart_controller(Session& session) {
  if (session.terms.resume.empty() || std::exchange(session.resumed_in, boot_id()) == boot_id())
    return;
  const bool may = session.resumes++ < session.terms.most_resumes;
  session.save();
  if (!may) return;
  // From a file, since systemd would expand any $ or % in a command's words.
  const fs::path script = "/run/krepro-resume";
  write_file(script, "exec " + shell_line(as_user(session.terms, session.terms.resume)) + '\n');
  run_tool({"systemd-run", "--unit=krepro-resume", "--collect", "--no-block",
            "--description=krepro: the run's controller", "sh", script});
}

}  // namespace

HelperReply answer(const HelperRequest& request) { return std::visit(Operations{}, request); }

void tend() {
  std::optional<Session> session = Session::load();
  if (!session) {
    const Fd lock = lock_node();
    if (!Session::load()) remove_traces();
    return;
  }
  write_file(kLeaseFile, "");
  run_tool({"chown", session->terms.user, kLeaseFile});
  if (!session->terms.resume.empty()) {
    const Fd lock = lock_node();
    if ((session = Session::load())) restart_controller(*session);
  }
  if (!session || !trial_token().empty()) return;
  for (Lease lease(session->terms.deadline_s); !session->returning && !lease.has_run_out();
       std::this_thread::sleep_for(1s)) {
    if (!fs::exists(kSessionFolder)) return;
  }
  const Fd lock = lock_node();
  if ((session = Session::load()) && return_home(*session, false)) reboot_now();
}

}  // namespace krepro
