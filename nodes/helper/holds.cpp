#include "nodes/helper/holds.hpp"

#include <fmt/format.h>

#include <functional>

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "nodes/helper/cure.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/position.hpp"
#include "nodes/helper/session/units.hpp"

namespace krepro {
namespace {

/// Overriding the user's pin would override their later edits too, so it is commented out.
void plan_to_unpin(const Machine& machine, HoldPlan& plan) {
  const ScratchFolder folder = ScratchFolder::temporary();
  std::string script;
  std::vector<fs::path> files = machine.matching("/etc/default/grub.d/*.cfg");
  std::erase(files, fs::path(kPinFile));
  files.insert(files.begin(), "/etc/default/grub");
  for (const fs::path& file : files) {
    const std::string text = read_if_there(machine / file);
    script += comment_out_pin(text) + '\n';
    if (comment_out_pin(text) == text) continue;
    plan.change.unpin.push_back(file);
    plan.cautions.push_back("your own pin in " + file.string() + " will be commented out");
  }
  machine.write(folder.path / "settings",
                script + R"(echo; echo "${GRUB_DEFAULT:-0}$GRUB_TOP_LEVEL")");
  if (last_line(machine.try_tool({"sh", folder.path / "settings"}).output) == "0") return;
  plan.blockers.push_back({"GRUB_DEFAULT or GRUB_TOP_LEVEL is set in a way that krepro cannot undo",
                           "Put it on a line of its own, in /etc/default/grub or its drop-in"});
}

std::string unpin_hook(const std::string& release) {
  return fmt::format(
      "#!/bin/sh\n# From krepro: ends the boot pin when the verified kernel is installed, though "
      "not for a trial.\n[ \"$1\" = {} ] && [ ! -e {} ] || exit 0\n{}\nrm \"$0\"\n",
      shell_line({release}), kSessionFolder, shell_line({"rm", "-f", kPinFile}));
}

Changes simulate_upgrade(const Machine& machine, const Words& lifted) {
  const ScratchFolder folder = ScratchFolder::temporary();
  machine.write(folder.path / "status",
                without_holds(read_file(machine / "/var/lib/dpkg/status"), lifted));
  return parse_simulation(machine.run_tool(
      {"apt-get", "--simulate", "dist-upgrade", "-o", "Dir::Cache::pkgcache=", "-o",
       "Dir::State::status=" + (folder.path / "status").string()}));
}

/// A cure holds the vendor's package, since a later version may drop the argument.
Words held_mitigations(const Machine& machine, const Home& home) {
  Words names;
  for (const HoldChange& undo : read_undo(machine)) {
    if (!undo.cure) continue;
    for (const std::string& name : undo.cure->mitigations) {
      if (home.packages.contains(name) && home.packages.at(name).held) add_once(names, name);
    }
  }
  return names;
}

void plan_lift(const Machine& machine, const Home& home, const Verified& verified, HoldPlan& plan) {
  HoldChange& change = plan.change;
  change.unhold = holds_to_lift(home, verified.release);
  if (verified.mitigation_packages.empty())
    change.unhold = change.unhold + held_mitigations(machine, home);
  change.manual = fallback_to_keep(home);
  judge_upgrade(home, verified, simulate_upgrade(machine, change.unhold), plan);
  plan_to_unpin(machine, plan);
  // Until the upgrade, the newest kernel here may be the very one that the pin keeps from booting.
  const bool newest_is_unverified =
      !fs::exists(machine / image_of(verified.release)) &&
      std::ranges::any_of(machine.matching("/boot/vmlinuz-*"), [&](const fs::path& file) {
        return is_older_version(image_of(home.release).string(), file.string());
      });
  if (!newest_is_unverified) return;
  change.hook = unpin_hook(verified.release);
  change.settings =
      pin_to(machine, read_if_there(machine / kGrubCfg), change.pinned = home.release);
}

HoldPlan plan_holds(const Machine& machine, const HoldRequest& request) {
  HoldPlan plan{.change = {request.id}};
  HoldChange& change = plan.change;
  const Home home = find_home(machine);
  if (request.action == HoldAction::hold) {
    change.hold = packages_to_hold(home);
    change.settings =
        pin_to(machine, read_if_there(machine / kGrubCfg), change.pinned = home.release);
  } else {
    plan_lift(machine, home, request.verified, plan);
  }
  plan.arguments =
      find_entry(read_file(machine / kGrubCfg), home.release).value_or(GrubEntry()).arguments;
  change.changes_menu =
      change.settings != read_if_there(machine / kPinFile) || !change.unpin.empty();
  plan.changes_anything = change.changes_menu ||
                          change.hook != read_if_there(machine / kUnpinHook) ||
                          !(change.hold + change.unhold + change.manual).empty();
  return plan;
}

/// With krepro-tend in place, which takes the change back at the next boot if the power is cut.
void guarded(const Machine& machine, const std::function<void()>& change) {
  install_units(machine);
  try {
    change();
  } catch (const std::exception&) {
    end_cut_change(machine);
    throw;
  }
  remove_units(machine);
}

HoldPlan answer_undo(const Machine& machine, const HoldRequest& request) {
  const std::vector<HoldChange> undo = read_undo(machine);
  if (undo.empty() || (!request.id.empty() && undo.back().id != request.id)) return {};
  HoldPlan plan{.change = undo.back(), .changes_anything = true};
  if (plan.change.cure) {
    plan_to_undo_cure(machine, plan);
    if (request.apply && plan.blockers.empty()) begin_to_undo_cure(machine, plan, request.terms);
  } else if (request.apply) {
    guarded(machine, [&] {
      set_change_state(machine, plan.change.id, ChangeState::unfinished);
      undo_unfinished(machine);
    });
  }
  return plan;
}

}  // namespace

void end_cut_change(const Machine& machine) {
  undo_unfinished(machine);
  remove_units(machine);
}

HoldPlan answer_hold(const Machine& machine, const HoldRequest& request) {
  const Fd lock = lock_node(machine);
  if (const auto session = Session::load(machine)) return {{held_by(*session)}};
  if (dpkg_is_locked(machine)) return {{{"dpkg is busy", "Wait for it to end"}}};
  if (request.action == HoldAction::undo) return answer_undo(machine, request);
  if (const auto blocker = find_unsettled_change(machine)) return {{*blocker}};
  HoldPlan plan = plan_holds(machine, request);
  if (request.apply && plan.blockers.empty() && plan.changes_anything) {
    guarded(machine, [&] {
      make_undoable(machine, plan.change);
      set_change_state(machine, request.id, ChangeState::open);
    });
  }
  return plan;
}

}  // namespace krepro
