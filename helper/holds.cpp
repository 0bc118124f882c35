#include "helper/holds.hpp"

#include <fmt/format.h>

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "helper/boot_files.hpp"
#include "helper/hold_rules.hpp"
#include "helper/position.hpp"

namespace krepro {
namespace {

/// After the vendor's drop-ins, and after the zz- that guides tell users to write.
const fs::path kPinFile = "/etc/default/grub.d/zzz-krepro.cfg";
/// Before zz-update-grub.
const fs::path kUnpinHook = "/etc/kernel/postinst.d/krepro-unpin";
const fs::path kUndoFile = "/var/lib/krepro/holds-undo.json";

std::vector<HoldChange> read_undo() {
  if (!fs::exists(kUndoFile)) return {};
  return parse_json(read_file(kUndoFile)).get<std::vector<HoldChange>>();
}

std::string pin_to(const std::string& release) {
  const std::string path = menu_path(read_if_there(kGrubCfg), release);
  if (path.empty() || !fs::exists(image_of(release)))
    throw Error("the running kernel, " + release + ", lacks its image or its entry in grub.cfg",
                "Reinstall it, or run update-grub");
  return fmt::format("# From krepro hold.\nGRUB_DEFAULT={}\n", shell_line({path}));
}

/// The user's own files are left as they are, so a pin in them has to be overridden.
std::string pin_to_newest() {
  const std::string own = run_tool({"sh", "-c",
                                    R"(for file in /etc/default/grub /etc/default/grub.d/*.cfg; do
            [ ! -f "$file" ] || [ "$file" = "$0" ] || . "$file"
          done; echo; echo "${GRUB_DEFAULT:-0}$GRUB_TOP_LEVEL")",
                                    kPinFile});
  return last_line(own) == "0" ? ""
                               : "# From krepro verify --lift-holds: the newest kernel boots.\n"
                                 "GRUB_DEFAULT=0\nGRUB_TOP_LEVEL=\n";
}

std::string unpin_hook(const std::string& release, const std::string& settings) {
  return fmt::format(
      "#!/bin/sh\n# From krepro: ends the boot pin when the verified kernel is installed, though "
      "not for a trial.\n[ \"$1\" = {} ] && [ ! -e {} ] || exit 0\n{}\nrm \"$0\"\n",
      shell_line({release}), kSessionFolder,
      settings.empty() ? shell_line({"rm", "-f", kPinFile})
                       : shell_line({"printf", "%s", settings}) + " >" + kPinFile.string());
}

Changes simulate_upgrade(const Words& lifted) {
  const ScratchFolder folder = ScratchFolder::temporary();
  write_file(folder.path / "status", without_holds(read_file("/var/lib/dpkg/status"), lifted));
  return parse_simulation(
      run_tool({"apt-get", "--simulate", "dist-upgrade", "-o", "Dir::Cache::pkgcache=", "-o",
                "Dir::State::status=" + (folder.path / "status").string()}));
}

void plan_lift(const Home& home, const Verified& verified, HoldPlan& plan) {
  HoldChange& change = plan.change;
  change.unhold = holds_to_lift(home, verified.release);
  change.manual = fallback_to_keep(home);
  judge_upgrade(home, verified, simulate_upgrade(change.unhold), plan);
  change.settings = pin_to_newest();
  // Until the upgrade, the newest kernel here may be the very one that the pin keeps from booting.
  const bool newest_is_unverified =
      !fs::exists(image_of(verified.release)) &&
      std::ranges::any_of(list_directory("/boot"), [&](const fs::path& file) {
        return file.filename().string().starts_with("vmlinuz-") &&
               is_older_version(image_of(home.release).string(), file.string());
      });
  if (!newest_is_unverified) return;
  change.hook = unpin_hook(verified.release, change.settings);
  change.settings = pin_to(change.pinned = home.release);
}

/// By rename. update-grub writes in place, where a power cut would leave no menu at all.
void regenerate_menu(const std::string& pinned) {
  const ScratchFolder folder = ScratchFolder::temporary();
  const fs::path draft = folder.path / "grub.cfg";
  const std::string menu = run_tool({"grub-mkconfig"});
  if (!pinned.empty() && !contains(menu, "set default=\"" + menu_path(menu, pinned) + '"'))
    throw Error("another setting overrides the pin in " + kPinFile.string(),
                "Take GRUB_DEFAULT out of the drop-ins that come after it");
  write_file(draft, menu);
  fs::permissions(draft, fs::status(kGrubCfg).permissions());
  run_tool({"grub-script-check", draft});
  copy_durably(draft, kGrubCfg);
  make_visible_to_grub();
}

void put_or_remove(const fs::path& file, const std::string& text, fs::perms mode) {
  if (text.empty()) return static_cast<void>(fs::remove(file));
  write_file(file, text);
  fs::permissions(file, mode);
}

void make_change(const HoldChange& change) {
  const Packages packages = read_packages();
  for (auto [mark, names] : {std::pair("hold", change.hold),
                             {"unhold", change.unhold},
                             {"manual", change.manual},
                             {"auto", change.automatic}}) {
    // An upgrade may have taken some away since the undo was noted.
    std::erase_if(names, [&](const std::string& name) { return !packages.contains(name); });
    if (!names.empty()) run_tool(Words{"apt-mark", mark} + names);
  }
  put_or_remove(kUnpinHook, change.hook, fs::perms(0755));
  put_or_remove(kPinFile, change.settings, fs::perms(0644));
  if (change.changes_menu) regenerate_menu(change.pinned);
  sync();
}

void undo_latest() {
  std::vector<HoldChange> undo = read_undo();
  make_change(undo.back());
  undo.pop_back();
  write_file(kUndoFile, dump_json(undo));
}

void make_undoable(const HoldChange& change) {
  std::vector<HoldChange> undo = read_undo();
  undo.push_back({.id = change.id,
                  .hold = change.unhold,
                  .unhold = change.hold,
                  .automatic = change.manual,
                  .settings = read_if_there(kPinFile),
                  .hook = read_if_there(kUnpinHook),
                  .changes_menu = change.changes_menu});
  write_file(kUndoFile, dump_json(undo));
  try {
    make_change(change);
  } catch (const std::exception&) {
    undo_latest();
    throw;
  }
}

HoldPlan plan_holds(const HoldRequest& request) {
  HoldPlan plan{.change = {request.id}};
  HoldChange& change = plan.change;
  const Home home = find_home();
  if (request.action == HoldAction::hold) {
    change.hold = packages_to_hold(home);
    change.settings = pin_to(change.pinned = home.release);
  } else {
    plan_lift(home, request.verified, plan);
  }
  plan.arguments = find_entry(read_file(kGrubCfg), home.release).value_or(GrubEntry()).arguments;
  change.changes_menu = change.settings != read_if_there(kPinFile);
  plan.changes_anything = change.changes_menu || change.hook != read_if_there(kUnpinHook) ||
                          !(change.hold + change.unhold + change.manual).empty();
  return plan;
}

}  // namespace

HoldPlan answer_hold(const HoldRequest& request) {
  const Fd lock = lock_node();
  if (const auto session = Session::load()) return {{held_by(*session)}};
  if (dpkg_is_locked(Root())) return {{{"dpkg is busy", "Wait for it to end"}}};
  if (request.action == HoldAction::undo) {
    const std::vector<HoldChange> undo = read_undo();
    if (undo.empty() || (!request.id.empty() && undo.back().id != request.id)) return {};
    if (request.apply) undo_latest();
    return {.change = undo.back(), .changes_anything = true};
  }
  HoldPlan plan = plan_holds(request);
  if (request.apply && plan.hazards.empty() && plan.changes_anything) make_undoable(plan.change);
  return plan;
}

}  // namespace krepro
