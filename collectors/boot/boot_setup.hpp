// What decides a node's next boot: its kernels, and GRUB's menu or the settings that make it.
#pragma once

#include "base/reading.hpp"
#include "collectors/boot/boot_images.hpp"
#include "collectors/boot/grub_menu.hpp"
#include "collectors/boot/grub_settings.hpp"
#include "collectors/packages/apt_state.hpp"

namespace krepro {

struct InstalledKernel {
  std::string release;
  Reading<std::string> config{};
  /// The version or the branch of its NVIDIA module, as far as its path tells; none if it has none.
  std::optional<std::string> nvidia_module{};
  BootImage image{};
  std::optional<BootImage> initrd{};
  std::optional<bool> is_signed{};  ///< Ubuntu lets only root read the image
  bool has_modules = false;
};

struct BootSetup {
  std::vector<InstalledKernel> kernels;  ///< newest first
  std::optional<GrubMenu> menu;          ///< from grub.cfg, which only root can read on Ubuntu
  GrubSettings settings;                 ///< with each condition taken to hold
  GrubSettings settings_otherwise;
  ShellVariables grubenv;
  std::string changed_since_update;  ///< a file of settings that is newer than grub.cfg
  std::string root_uuid;             ///< empty if it cannot be told
  AptState apt;
  bool secure_boot = false;
  bool shows_nvidia_modules = true;  ///< false for a report that cannot show that one is missing
  bool is_held_by_a_run = false;
  bool has_helper = false;  ///< from krepro setup

  /// From grubenv. Empty if it is not set.
  std::string grub_variable(const std::string& name) const {
    return grubenv.contains(name) ? grubenv.at(name) : "";
  }
};

/// Those with an image in /boot, newest first.
std::vector<std::string> installed_releases(const Root& root);

BootSetup collect_boot_setup(const Root& root);

}  // namespace krepro
