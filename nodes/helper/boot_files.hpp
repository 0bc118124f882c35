// The files under /boot that a session adds or changes: custom.cfg, grubenv, and home's copy.
// grub.cfg and /etc/default are left alone.
#pragma once

#include "nodes/helper/session.hpp"
#include "nodes/helper/system/grub.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

constexpr const char* kGrubCfg = "/boot/grub/grub.cfg";
constexpr const char* kGrubEnv = "/boot/grub/grubenv";

inline fs::path image_of(const std::string& release) { return "/boot/vmlinuz-" + release; }
inline fs::path initrd_of(const std::string& release) { return "/boot/initrd.img-" + release; }

/// The value of a variable of grubenv; empty if it has none.
std::string grub_variable(const Root& root, const std::string& name);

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

/// Makes that kernel the next boot, once, with the edit to its usual arguments.
void arm_trial(const Machine& machine, const Session& session, const std::string& cmdline);

/// Only once the packages are as they were found.
void restore_boot_files(const Machine& machine, Session& session);

}  // namespace krepro
