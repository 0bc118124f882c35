// The files under /boot that a session adds or changes: custom.cfg, grubenv, and home's copy.
// grub.cfg and /etc/default are left alone.
#pragma once

#include "nodes/helper/session/session.hpp"
#include "nodes/helper/system/grub.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

constexpr const char* kGrubCfg = "/boot/grub/grub.cfg";
constexpr const char* kGrubEnv = "/boot/grub/grubenv";

inline fs::path image_of(const std::string& release) { return "/boot/vmlinuz-" + release; }
inline fs::path initrd_of(const std::string& release) { return "/boot/initrd.img-" + release; }

/// The value of a variable of grubenv; empty if it has none.
std::string grub_variable(const Root& root, const std::string& name);

/// What grub-mkconfig prints now, during a session, and its entry for one kernel.
std::string make_menu(const Machine& machine);
GrubEntry new_entry(const Machine& machine, const std::string& release);

/// From the menu as the session found it, or else from a new one.
GrubEntry generated_entry(const Machine& machine, const std::string& release);

/// Replaces grub.cfg by rename. update-grub writes in place, where a power cut would leave no menu
/// at all. Throws Error unless `pinned` is empty or is the new menu's default.
void regenerate_menu(const Machine& machine, const std::string& pinned);

/// Records in `session` what restore_boot_files will put back.
void note_boot_files(const Machine& machine, Session& session);

/// Makes home the default, and takes back any trial that has not booted yet.
void pin_home(const Machine& machine, const Session& session);

/// From here on home boots from a copy, which no package's scripts know of. Other kernels' initrds
/// are saved too.
void copy_home(const Machine& machine, Session& session);

/// The time and size of each, by release.
std::map<std::string, std::string> stamp_initrds(const Root& root);

/// Call it before the run changes packages or initrds, so that later changes are known for its own.
void note_remade_initrds(const Machine& machine, Session& session);

/// Once its driver is back: home gets its files back from the copy, and boots from them again.
void mend_home(const Machine& machine, Session& session);

/// Makes `entry` the next boot, once, with the edit to its arguments.
void arm_trial(const Machine& machine, const Session& session, const std::string& cmdline,
               GrubEntry entry);

/// Only once the packages are as they were found.
void restore_boot_files(const Machine& machine, Session& session);

}  // namespace krepro
