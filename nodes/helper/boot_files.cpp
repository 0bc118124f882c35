#include "nodes/helper/boot_files.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "collectors/boot/boot_setup.hpp"
#include "collectors/boot/cmdline.hpp"
#include "collectors/boot/cmdline_edit.hpp"

namespace krepro {
namespace {

const fs::path kCustomCfg = "/boot/grub/custom.cfg";
const fs::path kCopies = "/boot/krepro";

/// Those that a kernel's package moves.
const Words kBootLinks = {"/boot/vmlinuz",        "/boot/vmlinuz.old", "/boot/initrd.img",
                          "/boot/initrd.img.old", "/vmlinuz",          "/vmlinuz.old",
                          "/initrd.img",          "/initrd.img.old"};

fs::path users_custom_cfg() { return Session::file("users-custom.cfg"); }
fs::path saved_initrds() { return Session::file("initrds"); }

void write_menu(const Session& session, std::optional<GrubEntry> trial) {
  GrubEntry home = find_entry(read_file(Session::file("grub.cfg")), session.home.release).value();
  home.arguments = session.home_arguments;
  const std::string text =
      read_if_there(users_custom_cfg()) + '\n' +
      render_menu({home, session.home.release, session.boots_from_copy, std::move(trial)});
  // GRUB would stop at a mistake, and nobody is there to see it.
  write_file(Session::file("custom.cfg"), text);
  fs::permissions(Session::file("custom.cfg"), fs::perms(0600));  // as grub.cfg is
  run_tool({"grub-script-check", Session::file("custom.cfg")});
  copy_durably(Session::file("custom.cfg"), kCustomCfg);
}

void disarm() {
  const Root root;
  if (grub_variable(root, "next_entry") == kTrialEntry ||
      !grub_variable(root, kStageVariable).empty()) {
    run_tool({"grub-editenv", kGrubEnv, "unset", "next_entry", kStageVariable});
  }
}

GrubEntry generated_entry(const std::string& release) {
  const fs::path generated = Session::file("generated.cfg");
  for (const fs::path& menu : {Session::file("grub.cfg"), generated}) {
    if (auto entry = find_entry(read_if_there(menu), release)) return *entry;
  }
  write_file(generated, run_tool({"grub-mkconfig"}));
  if (auto entry = find_entry(read_file(generated), release)) return *entry;
  throw Error("grub-mkconfig makes no entry for " + release,
              "Check that " + image_of(release).string() + " is there");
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
void save_other_initrds(const Session& session) {
  for (const std::string& release : installed_releases(Root())) {
    if (release != session.home.release && fs::exists(initrd_of(release)))
      copy_durably(initrd_of(release), saved_initrds() / release);
  }
}

void restore_other_initrds(const Session& session) {
  const Packages now = read_packages();
  for (const fs::path& saved : list_directory(saved_initrds())) {
    const std::string release = saved.filename();
    if (!session.remade_initrds.contains(release) && fs::exists(image_of(release)) &&
        is_as_found(session, now, release) &&
        !try_tool({"cmp", "--silent", saved, initrd_of(release)}).succeeded())
      copy_durably(saved, initrd_of(release));
  }
}

void restore_links(const Session& session) {
  for (const std::string& link : kBootLinks) {
    if (fs::is_symlink(link)) fs::remove(link);
    if (session.boot_links.contains(link) && !fs::exists(link))
      fs::create_symlink(session.boot_links.at(link), link);
  }
}

}  // namespace

std::string grub_variable(const Root& root, const std::string& name) {
  const std::string block = read_if_there(root / kGrubEnv);
  for (const std::string_view line : split_lines(block)) {
    if (line.starts_with(name + '=')) return std::string(line.substr(name.size() + 1));
  }
  return {};
}

void note_boot_files(Session& session) {
  session.home_arguments = CmdlineEdit("-BOOT_IMAGE").apply(read_file("/proc/cmdline"));
  if (fs::exists(kCustomCfg)) copy_durably(kCustomCfg, users_custom_cfg());
  for (const std::string& link : kBootLinks) {
    if (fs::is_symlink(link)) session.boot_links[link] = fs::read_symlink(link);
  }
  copy_durably(kGrubCfg, Session::file("grub.cfg"));
}

void pin_home(const Session& session) {
  disarm();
  write_menu(session, std::nullopt);
  make_visible_to_grub();
}

void copy_home(Session& session) {
  if (!session.has_copy) {
    copy_durably(image_of(session.home.release), kCopies / "vmlinuz");
    copy_durably(initrd_of(session.home.release), kCopies / "initrd.img");
    save_other_initrds(session);
    session.initrd_stamps = stamp_initrds(Root());
    make_visible_to_grub();
  }
  session.has_copy = session.boots_from_copy = true;
  session.save();
  pin_home(session);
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

void note_remade_initrds(Session& session, const Root& root) {
  // A transaction that was cut short may have left any of them broken.
  if (session.driver == "?") return session.remade_initrds.clear();
  for (const auto& [release, stamp] : stamp_initrds(root)) {
    const auto left = session.initrd_stamps.find(release);
    if (left != session.initrd_stamps.end() && left->second != stamp)
      session.remade_initrds.insert(release);
  }
}

void mend_home(Session& session) {
  note_remade_initrds(session);
  if (!session.boots_from_copy) return;
  if (is_as_found(session, read_packages(), session.home.release)) {
    copy_durably(kCopies / "vmlinuz", image_of(session.home.release));
    if (!session.remade_initrds.contains(session.home.release))
      copy_durably(kCopies / "initrd.img", initrd_of(session.home.release));
    session.initrd_stamps = stamp_initrds(Root());
    make_visible_to_grub();
  }
  session.boots_from_copy = false;
  session.save();
  pin_home(session);
}

void arm_trial(const Session& session, const std::string& cmdline) {
  GrubEntry entry = generated_entry(session.attempt.release);
  if (entry.initrds.empty())
    throw Error(session.attempt.release + " has no initrd", "Make one with update-initramfs -c");
  // panic= also turns the initramfs's rescue shell into a reboot.
  const CmdlineEdit safety(fmt::format("panic=10 oops=panic krepro.trial={} krepro.deadline={}",
                                       session.attempt.token, session.terms.deadline_s.count()));
  entry.arguments = safety.apply(CmdlineEdit(cmdline).apply(entry.arguments));
  constexpr std::size_t kLongestCmdline = 1900;  // GRUB adds the image's name, and cuts at 2,048
  if (entry.arguments.size() > kLongestCmdline)
    throw Error("the boot arguments are too long for the kernel", "Shorten them");
  write_menu(session, entry);
  run_tool({"grub-editenv", kGrubEnv, "set", std::string("next_entry=") + kTrialEntry,
            std::string(kStageVariable) + "=armed"});
  make_visible_to_grub();
}

void restore_boot_files(Session& session) {
  mend_home(session);
  if (session.has_copy) {
    restore_other_initrds(session);
    restore_links(session);
    // Something else ran update-grub meanwhile, so its default may be a kernel that has gone.
    if (read_file(kGrubCfg) != read_file(Session::file("grub.cfg"))) run_tool({"update-grub"});
    make_visible_to_grub();
  }
  disarm();
  if (fs::exists(users_custom_cfg())) {
    copy_durably(users_custom_cfg(), kCustomCfg);
  } else {
    fs::remove(kCustomCfg);
  }
  make_visible_to_grub();
  fs::remove_all(kCopies);
  for (const char* folder : {"/boot", "/boot/grub"}) fs::remove(fs::path(folder) / ".krepro-part");
}

}  // namespace krepro
