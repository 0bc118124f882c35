#include "nodes/helper/session/session_life.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "nodes/helper/session/blockers.hpp"
#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/position.hpp"
#include "nodes/helper/session/transaction.hpp"
#include "nodes/helper/session/units.hpp"
#include "nodes/helper/session/workload.hpp"
#include "nodes/helper/system/caller.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

/// Given up on the way home, which has files to write though a run has filled the disk.
constexpr const char* kRoomToReturn = "spare";

/// Says which did not come back. A Spark's NIC appears only once its peer's link is up.
Words bring_back_addresses(const Machine& machine, const Session& session) {
  UnsavedAddresses missing = add_missing_addresses(machine, session.unsaved_addresses);
  for (const Deadline deadline = machine.system().now() + 2min;
       !missing.empty() && machine.system().now() < deadline;) {
    machine.system().pause(1s);
    missing = add_missing_addresses(machine, missing);
  }
  Words differences(missing.size());
  std::ranges::transform(missing, differences.begin(), [](const UnsavedAddress& each) {
    return "the address " + each.name() + " was lost in a reboot. Add it again";
  });
  return differences;
}

/// Says what is not as it was found.
Words check_packages(const Machine& machine, const Session& session) {
  if (session.touched.empty()) return {};
  Words differences;
  if (const auto staying = needed_by_others(session, read_packages(machine)); !staying.empty())
    differences.push_back(fmt::format(
        "another program upgraded packages during the run, and they need {}, which stay installed. "
        "Run sudo update-grub, and then krepro check before you reboot",
        fmt::join(staying, ", ")));
  const Finished check = machine.try_tool({"apt-get", "check", "-o", "Debug::NoLocking=true"});
  if (!check.succeeded())
    differences.push_back("apt-get check gives " + check.describe() +
                          ". See what sudo apt-get --fix-broken install would do");
  return differences;
}

void end_session(const Machine& machine, Session& session) {
  roll_back(machine, session, Extent::everything);
  restore_boot_files(machine, session);
  note_not_as_found(machine,
                    bring_back_addresses(machine, session) + check_packages(machine, session));
  // Before the session ends, so that a power cut repeats the command rather than loses it.
  restart_workload(machine, session.terms);
  machine.remove(Session::file(machine, "session.json"));
  machine.sync_folder(machine / kSessionFolder);
  remove_traces(machine);
}

}  // namespace

void pin_and_finish_change(const Machine& machine, Session& session) {
  pin_home(machine, session);
  if (session.leaves_boot == "") {
    session.leaves_boot = boot_id(machine);
    session.save(machine);
  }
  const HoldChange latest = latest_undo(machine);
  if (latest.id.empty()) return;
  if (latest.id == session.keeps && latest.state == ChangeState::unfinished)
    set_change_state(machine, latest.id, ChangeState::open);
  if (latest.id == session.undoes) set_change_state(machine, latest.id, ChangeState::unfinished);
  undo_unfinished(machine);
}

void remove_traces(const Machine& machine) {
  machine.remove(machine / kCheckedDebs);
  machine.remove(machine / kSessionFolder);
  remove_units(machine);
  machine.sync();
}

Session begin_session(const Machine& machine, const SessionConfig& terms) {
  if (std::optional<Session> session = Session::load(machine)) {
    if (session->terms.run != terms.run)
      throw Error(held_by(*session).cause, held_by(*session).remedy);
    if (session->returning)
      throw Error("it is on its way home", "Wait for that, or run krepro restore");
    return *session;
  }
  const Blockers blockers = find_node_blockers(machine, running_release(machine));
  if (!blockers.empty()) throw Error(blockers.front().cause, blockers.front().remedy);
  undo_unfinished(machine);
  Session session;
  session.terms = terms;
  session.terms.user = Caller::from_sudo().name;
  session.home = find_home(machine);
  session.driver = session.home.driver;
  session.home_addresses = count_rdma_addresses(machine);
  session.unsaved_addresses = find_unsaved_addresses(machine);
  session.nic_firmware = read_nic_firmware(machine);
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
  forget_trouble_at_home(machine);
  start_tending(machine);
  pin_home(machine, session);
  return session;
}

bool return_home(const Machine& machine, Session& session, bool will_reboot) {
  machine.remove(Session::file(machine, kRoomToReturn));
  const bool was_returning = std::exchange(session.returning, true);
  session.trouble.clear();
  session.save(machine);
  try {
    pin_and_finish_change(machine, session);
    if (session.driver != session.home.driver) roll_back(machine, session, Extent::driver);
    mend_home(machine, session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save(machine);
    if (trial_token(machine).empty()) throw;  // otherwise home's own kernel gets to try too
  }
  if (!trial_token(machine).empty() || session.leaves_boot == boot_id(machine) ||
      (will_reboot && !was_returning))
    return true;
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

}  // namespace krepro
