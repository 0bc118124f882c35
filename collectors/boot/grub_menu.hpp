// The one reader of grub.cfg and grubenv, so that `check`, `hold` and a trial boot see the same
// menu.
#pragma once

#include "base/root.hpp"
#include "collectors/boot/shell_words.hpp"

namespace krepro {

struct MenuEntry {
  std::string title{}, id{};
  std::string release{}, arguments{};  ///< empty unless it boots Linux
  bool loads_initrd = false;
  std::vector<MenuEntry> entries{};  ///< of a submenu
  std::vector<Statement> body{};
};

struct GrubMenu {
  std::vector<MenuEntry> entries;
  std::string default_entry = "0";
};

ShellVariables read_grubenv(const Root& root);

GrubMenu parse_grub_menu(std::string_view script, ShellVariables grubenv = {});

/// The first entry that `is_wanted`, after the submenus that it is in. Empty if there is none.
std::vector<const MenuEntry*> path_to_entry(const GrubMenu& menu,
                                            const std::function<bool(const MenuEntry&)>& is_wanted);

}  // namespace krepro
