// What decides a node's next boot: its kernels, and GRUB's menu or the settings that make it.
#pragma once

#include "collectors/reading.hpp"
#include "collectors/root.hpp"
#include "collectors/shell_words.hpp"

namespace krepro {

struct InstalledKernel {
  std::string release;
  Reading<std::string> config{};
  /// The version or the branch of its NVIDIA module, as far as its path tells; none if it has none.
  std::optional<std::string> nvidia_module{};
};

struct MenuEntry {
  std::string title{}, id{};
  std::string release{}, arguments{};  ///< empty unless it boots Linux
  std::vector<MenuEntry> entries{};    ///< of a submenu
};

struct GrubMenu {
  std::vector<MenuEntry> entries;
  std::string default_entry = "0";
};

struct BootSetup {
  std::vector<InstalledKernel> kernels;    ///< newest first
  std::optional<GrubMenu> menu;            ///< from grub.cfg, which only root can read on Ubuntu
  std::optional<ShellVariables> settings;  ///< from /etc/default/grub and its drop-ins
  ShellVariables grubenv;
  std::string changed_since_update;  ///< a file of settings that is newer than grub.cfg
  bool is_held_by_a_run = false;
};

/// Those with an image in /boot, newest first.
std::vector<std::string> installed_releases(const Root& root);

BootSetup collect_boot_setup(const Root& root);

}  // namespace krepro
