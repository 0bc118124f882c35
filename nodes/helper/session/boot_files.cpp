#include "nodes/helper/session/boot_files.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "collectors/boot/boot_setup.hpp"
#include "collectors/boot/cmdline.hpp"
#include "collectors/boot/cmdline_edit.hpp"
#include "collectors/boot/grub_menu.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/session/position.hpp"

namespace krepro {
namespace {

const fs::path kCustomCfg = "/boot/grub/custom.cfg";
const fs::path kCopies = "/boot/krepro";

constexpr const char* kNewMenu = "generated.cfg";

/// Those that a kernel's package moves.
const Words kBootLinks = {"/boot/vmlinuz",        "/boot/vmlinuz.old", "/boot/initrd.img",
                          "/boot/initrd.img.old", "/vmlinuz",          "/vmlinuz.old",
                          "/initrd.img",          "/initrd.img.old"};

fs::path users_custom_cfg(const Machine& machine) {
  return Session::file(machine, "users-custom.cfg");
}
fs::path saved_initrds(const Machine& machine) { return Session::file(machine, "initrds"); }

void write_menu(const Machine& machine, const Session& session, std::optional<GrubEntry> trial) {
  GrubEntry home = generated_entry(machine, session.home.release);
  home.arguments = session.home_arguments;
  const std::string text =
      read_if_there(users_custom_cfg(machine)) + '\n' +
      render_menu({home, session.home.release, session.boots_from_copy, std::move(trial)});
  // GRUB would stop at a mistake, and nobody is there to see it.
  machine.write(Session::file(machine, "custom.cfg"), text);
  fs::permissions(Session::file(machine, "custom.cfg"), fs::perms(0600));  // as grub.cfg is
  machine.run_tool({"grub-script-check", Session::file(machine, "custom.cfg")});
  machine.copy(Session::file(machine, "custom.cfg"), machine / kCustomCfg);
}

void disarm(const Machine& machine) {
  if (grub_variable(machine, "next_entry") == kTrialEntry ||
      !grub_variable(machine, kStageVariable).empty()) {
    machine.run_tool({"grub-editenv", machine / kGrubEnv, "unset", "next_entry", kStageVariable});
  }
}

/// False once something else has upgraded it, since its new modules need its new files.
bool is_as_found(const Session& session, const Packages& now, const std::string& release) {
  const std::string image = "linux-image-" + release;
  const auto version_in = [&](const Packages& packages) {
    return packages.contains(image) ? packages.at(image).version : "";
  };
  return version_in(now) == version_in(session.home.packages);
}

/// A driver's or a module's package remakes the initrds of other kernels too, such as a fallback's.
void save_other_initrds(const Machine& machine, const Session& session) {
  for (const std::string& release : installed_releases(machine)) {
    if (release != session.home.release && fs::exists(machine / initrd_of(release)))
      machine.copy(machine / initrd_of(release), saved_initrds(machine) / release);
  }
}

void restore_other_initrds(const Machine& machine, const Session& session) {
  const Packages now = read_packages(machine);
  for (const fs::path& saved : list_directory(saved_initrds(machine))) {
    const std::string release = saved.filename();
    if (!session.remade_initrds.contains(release) && fs::exists(machine / image_of(release)) &&
        is_as_found(session, now, release) &&
        !machine.try_tool({"cmp", "--silent", saved, machine / initrd_of(release)}).succeeded())
      machine.copy(saved, machine / initrd_of(release));
  }
}

void restore_links(const Machine& machine, const Session& session) {
  for (const std::string& link : kBootLinks) {
    if (fs::is_symlink(machine / link)) machine.remove(machine / link);
    if (session.boot_links.contains(link) && !fs::exists(machine / link))
      fs::create_symlink(session.boot_links.at(link), machine / link);
  }
}

}  // namespace

std::string grub_variable(const Root& root, const std::string& name) {
  return read_grubenv(root)[name];
}

void regenerate_menu(const Machine& machine, const std::string& pinned) {
  const ScratchFolder folder = ScratchFolder::temporary();
  const fs::path draft = folder.path / "grub.cfg";
  const std::string menu = machine.run_tool({"grub-mkconfig"});
  if (!pinned.empty() && !contains(menu, "set default=\"" + menu_path(menu, pinned) + '"'))
    throw Error("another setting in /etc/default/grub.d overrides krepro's pin",
                "Take GRUB_DEFAULT out of the drop-ins that come after zzz-krepro.cfg");
  machine.write(draft, menu);
  fs::permissions(draft, fs::status(machine / kGrubCfg).permissions());
  machine.run_tool({"grub-script-check", draft});
  machine.copy(draft, machine / kGrubCfg);
  machine.make_visible_to_grub();
}

std::string make_menu(const Machine& machine) {
  std::string menu = machine.run_tool({"grub-mkconfig"});
  machine.write(Session::file(machine, kNewMenu), menu);
  return menu;
}

GrubEntry new_entry(const Machine& machine, const std::string& release) {
  if (auto entry = find_entry(make_menu(machine), release)) return *entry;
  throw Error("grub-mkconfig makes no entry for " + release,
              "Check that " + image_of(release).string() + " is there");
}

GrubEntry generated_entry(const Machine& machine, const std::string& release) {
  for (const char* menu : {"grub.cfg", kNewMenu}) {
    if (auto entry = find_entry(read_if_there(Session::file(machine, menu)), release))
      return *entry;
  }
  return new_entry(machine, release);
}

void note_boot_files(const Machine& machine, Session& session) {
  session.home_arguments = running_arguments(machine);
  if (fs::exists(machine / kCustomCfg))
    machine.copy(machine / kCustomCfg, users_custom_cfg(machine));
  for (const std::string& link : kBootLinks) {
    if (fs::is_symlink(machine / link)) session.boot_links[link] = fs::read_symlink(machine / link);
  }
  machine.copy(machine / kGrubCfg, Session::file(machine, "grub.cfg"));
}

void pin_home(const Machine& machine, const Session& session) {
  disarm(machine);
  write_menu(machine, session, std::nullopt);
  machine.make_visible_to_grub();
}

void copy_home(const Machine& machine, Session& session) {
  if (!session.has_copy) {
    machine.copy(machine / image_of(session.home.release), machine / kCopies / "vmlinuz");
    machine.copy(machine / initrd_of(session.home.release), machine / kCopies / "initrd.img");
    save_other_initrds(machine, session);
    session.initrd_stamps = stamp_initrds(machine);
    machine.make_visible_to_grub();
  }
  session.has_copy = session.boots_from_copy = true;
  session.save(machine);
  pin_home(machine, session);
}

std::map<std::string, std::string> stamp_initrds(const Root& root) {
  std::map<std::string, std::string> stamps;
  for (const std::string& release : installed_releases(root)) {
    const fs::path file = root / initrd_of(release);
    if (fs::exists(file) && fs::file_size(file) > 0)
      stamps[release] = fmt::format("{} {}", fs::last_write_time(file).time_since_epoch().count(),
                                    fs::file_size(file));
  }
  return stamps;
}

void note_remade_initrds(const Machine& machine, Session& session) {
  // A transaction that was cut short may have left any of them broken.
  if (!session.driver) return session.remade_initrds.clear();
  for (const auto& [release, stamp] : stamp_initrds(machine)) {
    const auto left = session.initrd_stamps.find(release);
    if (left != session.initrd_stamps.end() && left->second != stamp)
      session.remade_initrds.insert(release);
  }
}

void mend_home(const Machine& machine, Session& session) {
  note_remade_initrds(machine, session);
  if (!session.boots_from_copy) return;
  if (is_as_found(session, read_packages(machine), session.home.release)) {
    machine.copy(machine / kCopies / "vmlinuz", machine / image_of(session.home.release));
    if (!session.remade_initrds.contains(session.home.release))
      machine.copy(machine / kCopies / "initrd.img", machine / initrd_of(session.home.release));
    session.initrd_stamps = stamp_initrds(machine);
    machine.make_visible_to_grub();
  }
  session.boots_from_copy = false;
  session.save(machine);
  pin_home(machine, session);
}

void arm_trial(const Machine& machine, const Session& session, const std::string& cmdline,
               GrubEntry entry) {
  if (entry.initrds.empty())
    throw Error(session.attempt.release + " has no initrd", "Make one with update-initramfs -c");
  // panic= also turns the initramfs's rescue shell into a reboot.
  const CmdlineEdit safety(fmt::format("panic=10 oops=panic krepro.trial={} krepro.deadline={}",
                                       session.attempt.token, session.terms.deadline_s.count()));
  entry.has_vt_handoff &=
      !CmdlineEdit(cmdline).first_unmet(CmdlineEdit(cmdline).apply("") + " vt.handoff=7");
  entry.arguments = safety.apply(CmdlineEdit(cmdline).apply(entry.arguments));
  constexpr std::size_t kLongestCmdline = 1900;  // GRUB adds the image's name, and cuts at 2,048
  if (entry.arguments.size() > kLongestCmdline)
    throw Error("the boot arguments are too long for the kernel", "Shorten them");
  write_menu(machine, session, entry);
  machine.run_tool({"grub-editenv", machine / kGrubEnv, "set",
                    std::string("next_entry=") + kTrialEntry,
                    std::string(kStageVariable) + "=armed"});
  machine.make_visible_to_grub();
}

void restore_boot_files(const Machine& machine, Session& session) {
  mend_home(machine, session);
  if (session.has_copy || !session.touched.empty()) {
    restore_other_initrds(machine, session);
    restore_links(machine, session);
    // Something else ran update-grub meanwhile, so its default may be a kernel that has gone.
    if (read_file(machine / kGrubCfg) != read_file(Session::file(machine, "grub.cfg")))
      regenerate_menu(machine, "");
    machine.make_visible_to_grub();
  }
  disarm(machine);
  if (fs::exists(users_custom_cfg(machine))) {
    machine.copy(users_custom_cfg(machine), machine / kCustomCfg);
  } else {
    machine.remove(machine / kCustomCfg);
  }
  machine.make_visible_to_grub();
  machine.remove(machine / kCopies);
  for (const char* folder : {"/boot", "/boot/grub"})
    machine.remove(machine / folder / ".krepro-part");
}

}  // namespace krepro
