#include "nodes/helper/cure.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "collectors/boot/cmdline_edit.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/rules/lasting_arguments.hpp"
#include "nodes/helper/rules/relations.hpp"
#include "nodes/helper/session/blockers.hpp"
#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/position.hpp"
#include "nodes/helper/session/session_life.hpp"
#include "nodes/helper/session/transaction.hpp"
#include "nodes/helper/system/reboot.hpp"

namespace krepro {
namespace {

std::string image_version(const Home& home, const std::string& release) {
  const std::string image = "linux-image-" + release;
  return home.has(image) ? home.packages.at(image).version : "";
}

CureRecord record_cure(const Session& session, const Home& now) {
  const Home& was = session.home;
  CureRecord cure{
      was.release, image_version(was, was.release), session.home_arguments, session.boot_links,
      now.release, session.edited_arguments};
  for (const std::string& name : session.touched) {
    if (was.has(name) || !now.has(name)) continue;
    cure.added.push_back(name);
    if (was.packages.contains(name)) cure.left_over.push_back(name);
    if (std::ranges::count(session.mitigations, name) > 0) cure.mitigations.push_back(name);
  }
  return cure;
}

std::string default_arguments(const Machine& machine, const std::string& release) {
  return find_entry(read_file(machine / kGrubCfg), release).value().arguments;
}

void prepare_to_keep(const Machine& machine, Session& session, const std::string& id) {
  wait_until_safe_to_reboot(machine);
  mend_home(machine, session);
  const Home now = find_home(machine);
  const std::string menu = make_menu(machine);
  const CureRecord cure = record_cure(session, now);
  HoldChange change{.id = id,
                    .hold = packages_to_hold(now) + cure.mitigations,
                    .settings = pin_to(machine, menu, now.release),
                    .pinned = now.release,
                    .changes_menu = true,
                    .cure = cure};
  if (now.release != cure.release)
    change.manual = fallback_to_keep({cure.release, now.driver, now.packages});
  const std::string lines =
      drop_in_for(session.edit, find_entry(menu, now.release).value().arguments);
  if (!lines.empty())
    change.arguments = read_if_there(machine / kArgumentsFile) + "# From krepro hold.\n" + lines;
  make_undoable(machine, change);
  const std::string lasting = default_arguments(machine, now.release);
  if (has_same_arguments(lasting, session.edited_arguments)) return;
  undo_unfinished(machine);
  throw Error(fmt::format("its GRUB settings give '{}', where the trial boot had '{}'", lasting,
                          session.edited_arguments),
              "Make that change by hand, in /etc/default/grub.d");
}

/// What the session installed is now part of home, and no older initrd is to be put back.
void commit_to_keep(const Machine& machine, Session& session, const std::string& id) {
  session.home = find_home(machine);
  session.home_arguments = default_arguments(machine, session.home.release);
  session.touched.clear();
  session.has_copy = false;
  session.keeps = id;
  session.leaves_boot = "";
  session.save(machine);
}

bool can_boot_as_before(const Machine& machine, const Home& home, const CureRecord& cure) {
  return image_version(home, cure.release) == cure.image_version &&
         fs::exists(machine / image_of(cure.release)) &&
         fs::exists(machine / initrd_of(cure.release));
}

/// The cure's packages, bar those that something else has come to need.
Words packages_to_remove(const Home& home, const CureRecord& cure, bool keeps_kernel) {
  std::set<std::string> leaving;
  Words staying;
  for (const auto& [name, package] : home.packages) {
    if (!package.is_installed()) continue;
    if (std::ranges::count(cure.added, name) > 0 &&
        !(keeps_kernel && contains(name, cure.kept_release))) {
      leaving.insert(name);
    } else {
      staying.push_back(name);
    }
  }
  for (const std::string& name : still_needed(leaving, home.packages, {}, staying))
    leaving.erase(name);
  return {leaving.begin(), leaving.end()};
}

}  // namespace

void answer_keep(const Machine& machine, const KeepRequest& request) {
  std::optional<Session> session = Session::load(machine);
  if (!session || session->terms.run != request.run || session->returning ||
      trial_token(machine).empty() || session->attempt.token != trial_token(machine))
    throw Error("it has left the boot that was tested", "Run the command again");
  if (session->keeps.empty()) {
    if (!request.commit) {
      undo_unfinished(machine);
      return prepare_to_keep(machine, *session, request.id);
    }
    if (latest_undo(machine).id != request.id)
      throw Error("it has not prepared the change", "Run the command again");
    commit_to_keep(machine, *session, request.id);
  }
  pin_and_finish_change(machine, *session);
}

void plan_to_undo_cure(const Machine& machine, HoldPlan& plan) {
  const CureRecord& cure = plan.change.cure.value();
  const Home home = find_home(machine);
  plan.blockers = find_node_blockers(machine, home.release);
  // It is no trial boot, so it is only ever into what ran here before.
  if (runs_as_cured(machine, cure) && can_boot_as_before(machine, home, cure)) {
    plan.reboots_into = cure.release;
    if (const auto inhibitor = find_inhibitor(machine)) plan.blockers.push_back(*inhibitor);
  } else {
    plan.cautions.push_back(
        "its kernels or boot arguments have changed since, so it is not rebooted into " +
        cure.release + "; run krepro check before you reboot it");
  }
  plan.removals = packages_to_remove(
      home, cure, plan.reboots_into.empty() || cure.release == cure.kept_release);
}

void begin_to_undo_cure(const Machine& machine, const HoldPlan& plan, const SessionConfig& terms) {
  const CureRecord& cure = plan.change.cure.value();
  Session session = begin_session(machine, terms);
  for (const std::string& name : plan.removals) {
    session.touched.insert(name);
    session.home.packages[name].state = "config-files";
    if (std::ranges::count(cure.left_over, name) == 0) session.home.packages.erase(name);
  }
  if (!plan.reboots_into.empty()) {
    session.home.release = cure.release;
    session.home_arguments = cure.arguments;
    session.leaves_boot = "";
    if (plan.removals == cure.added) session.boot_links = cure.boot_links;
  }
  session.undoes = plan.change.id;
  session.save(machine);
}

}  // namespace krepro
