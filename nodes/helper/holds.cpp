#include "nodes/helper/holds.hpp"

#include <fmt/format.h>

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "nodes/helper/boot_files.hpp"
#include "nodes/helper/position.hpp"
#include "nodes/helper/rules/hold_rules.hpp"

namespace krepro {
namespace {

/// After the vendor's drop-ins, and after the zz- that guides tell users to write.
const fs::path kPinFile = "/etc/default/grub.d/zzz-krepro.cfg";
/// Before zz-update-grub.
const fs::path kUnpinHook = "/etc/kernel/postinst.d/krepro-unpin";

std::vector<HoldChange> read_undo(const Machine& machine) {
  if (!fs::exists(machine / kHoldsUndoFile)) return {};
  return parse_json(read_file(machine / kHoldsUndoFile)).get<std::vector<HoldChange>>();
}

std::string pin_to(const Machine& machine, const std::string& release) {
  const std::string path = menu_path(read_if_there(machine / kGrubCfg), release);
  if (path.empty() || !fs::exists(machine / image_of(release)))
    throw Error("the running kernel, " + release + ", lacks its image or its entry in grub.cfg",
                "Reinstall it, or run update-grub");
  return fmt::format("# From krepro hold.\nGRUB_DEFAULT={}\n", shell_line({path}));
}

/// Overriding the user's pin would override their later edits too, so it is commented out.
void plan_to_unpin(const Machine& machine, HoldPlan& plan) {
  const ScratchFolder folder = ScratchFolder::temporary();
  std::string script;
  std::vector<fs::path> files = machine.matching("/etc/default/grub.d/*.cfg");
  std::erase(files, kPinFile);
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

void plan_lift(const Machine& machine, const Home& home, const Verified& verified, HoldPlan& plan) {
  HoldChange& change = plan.change;
  change.unhold = holds_to_lift(home, verified.release);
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
  change.settings = pin_to(machine, change.pinned = home.release);
}

/// By rename. update-grub writes in place, where a power cut would leave no menu at all.
void regenerate_menu(const Machine& machine, const std::string& pinned) {
  const ScratchFolder folder = ScratchFolder::temporary();
  const fs::path draft = folder.path / "grub.cfg";
  const std::string menu = machine.run_tool({"grub-mkconfig"});
  if (!pinned.empty() && !contains(menu, "set default=\"" + menu_path(menu, pinned) + '"'))
    throw Error("another setting overrides the pin in " + kPinFile.string(),
                "Take GRUB_DEFAULT out of the drop-ins that come after it");
  machine.write(draft, menu);
  fs::permissions(draft, fs::status(machine / kGrubCfg).permissions());
  machine.run_tool({"grub-script-check", draft});
  machine.copy(draft, machine / kGrubCfg);
  machine.make_visible_to_grub();
}

void put_or_remove(const Machine& machine, const fs::path& file, const std::string& text,
                   fs::perms mode) {
  if (text.empty()) return machine.remove(file);
  machine.write(file, text);
  fs::permissions(file, mode);
}

void rewrite(const Machine& machine, const Words& files, std::string (*edit)(std::string_view)) {
  for (const std::string& name : files) {
    if (!fs::exists(machine / name)) continue;
    const fs::path file = fs::canonical(machine / name);
    const fs::perms mode = fs::status(file).permissions();
    machine.write(file, edit(read_file(file)));
    fs::permissions(file, mode);
  }
}

void make_change(const Machine& machine, const HoldChange& change) {
  const Packages packages = read_packages(machine);
  for (auto [mark, names] : {std::pair("hold", change.hold),
                             {"unhold", change.unhold},
                             {"manual", change.manual},
                             {"auto", change.automatic}}) {
    // An upgrade may have taken some away since the undo was noted.
    std::erase_if(names, [&](const std::string& name) { return !packages.contains(name); });
    if (!names.empty()) machine.run_tool(Words{"apt-mark", mark} + names);
  }
  put_or_remove(machine, machine / kUnpinHook, change.hook, fs::perms(0755));
  put_or_remove(machine, machine / kPinFile, change.settings, fs::perms(0644));
  rewrite(machine, change.unpin, comment_out_pin);
  rewrite(machine, change.repin, restore_pin);
  if (change.changes_menu) regenerate_menu(machine, change.pinned);
  machine.sync();
}

void undo_latest(const Machine& machine) {
  std::vector<HoldChange> undo = read_undo(machine);
  make_change(machine, undo.back());
  undo.pop_back();
  machine.write(machine / kHoldsUndoFile, dump_json(undo));
}

void make_undoable(const Machine& machine, const HoldChange& change) {
  std::vector<HoldChange> undo = read_undo(machine);
  undo.push_back({.id = change.id,
                  .hold = change.unhold,
                  .unhold = change.hold,
                  .automatic = change.manual,
                  .settings = read_if_there(machine / kPinFile),
                  .hook = read_if_there(machine / kUnpinHook),
                  .changes_menu = change.changes_menu,
                  .repin = change.unpin});
  machine.write(machine / kHoldsUndoFile, dump_json(undo));
  try {
    make_change(machine, change);
  } catch (const std::exception&) {
    undo_latest(machine);
    throw;
  }
}

HoldPlan plan_holds(const Machine& machine, const HoldRequest& request) {
  HoldPlan plan{.change = {request.id}};
  HoldChange& change = plan.change;
  const Home home = find_home(machine);
  if (request.action == HoldAction::hold) {
    change.hold = packages_to_hold(home);
    change.settings = pin_to(machine, change.pinned = home.release);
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

}  // namespace

bool has_holds_to_undo(const Machine& machine) { return !read_undo(machine).empty(); }

HoldPlan answer_hold(const Machine& machine, const HoldRequest& request) {
  const Fd lock = lock_node(machine);
  if (const auto session = Session::load(machine)) return {{held_by(*session)}};
  if (dpkg_is_locked(machine)) return {{{"dpkg is busy", "Wait for it to end"}}};
  if (request.action == HoldAction::undo) {
    const std::vector<HoldChange> undo = read_undo(machine);
    if (undo.empty() || (!request.id.empty() && undo.back().id != request.id)) return {};
    if (request.apply) undo_latest(machine);
    return {.change = undo.back(), .changes_anything = true};
  }
  HoldPlan plan = plan_holds(machine, request);
  if (request.apply && plan.blockers.empty() && plan.changes_anything)
    make_undoable(machine, plan.change);
  return plan;
}

}  // namespace krepro
