#include "nodes/helper/session/hold_record.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/reading.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/session/boot_files.hpp"

namespace krepro {
namespace {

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
  if (change.arguments)
    put_or_remove(machine, machine / kArgumentsFile, *change.arguments, fs::perms(0644));
  rewrite(machine, change.unpin, comment_out_pin);
  rewrite(machine, change.repin, restore_pin);
  if (change.changes_menu) regenerate_menu(machine, change.pinned);
  machine.sync();
}

}  // namespace

std::string pin_to(const Root& root, std::string_view grub_cfg, const std::string& release) {
  const std::string path = menu_path(grub_cfg, release);
  if (path.empty() || !fs::exists(root / image_of(release)))
    throw Error("the running kernel, " + release + ", lacks its image or its entry in grub.cfg",
                "Reinstall it, or run update-grub");
  return fmt::format("# From krepro hold.\nGRUB_DEFAULT={}\n", shell_line({path}));
}

std::vector<HoldChange> read_undo(const Root& root) {
  if (!fs::exists(root / kHoldsUndoFile)) return {};
  return parse_json(read_file(root / kHoldsUndoFile)).get<std::vector<HoldChange>>();
}

HoldChange latest_undo(const Root& root) {
  // A record that cannot be read must not keep a node from coming home.
  const auto undo = try_reading([&] { return read_undo(root); }).value;
  return undo && !undo->empty() ? undo->back() : HoldChange();
}

std::optional<Blocker> find_unsettled_change(const Root& root) {
  if (latest_undo(root).state == ChangeState::closed) return std::nullopt;
  return Blocker{"a change to its holds was cut short", "Run krepro restore on all of its nodes"};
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
                  .repin = change.unpin,
                  .cure = change.cure,
                  .state = ChangeState::unfinished});
  if (change.arguments) undo.back().arguments = read_if_there(machine / kArgumentsFile);
  machine.write(machine / kHoldsUndoFile, dump_json(undo));
  try {
    make_change(machine, change);
  } catch (const std::exception&) {
    undo_unfinished(machine);
    throw;
  }
}

void set_change_state(const Machine& machine, const std::string& id, ChangeState state) {
  std::vector<HoldChange> undo = read_undo(machine);
  if (undo.empty() || undo.back().id != id || std::exchange(undo.back().state, state) == state)
    return;
  machine.write(machine / kHoldsUndoFile, dump_json(undo));
}

void undo_unfinished(const Machine& machine) {
  if (latest_undo(machine).state != ChangeState::unfinished) return;
  std::vector<HoldChange> undo = read_undo(machine);
  make_change(machine, undo.back());
  undo.pop_back();
  machine.write(machine / kHoldsUndoFile, dump_json(undo));
}

}  // namespace krepro
