// The menu that update-grub makes, and the entry that GRUB takes from a menu.
#pragma once

#include "collectors/boot/boot_setup.hpp"

namespace krepro {

constexpr std::string_view kFirmwareEntry = "uefi-firmware";

/// kUnknownOutput stands in it for any text. `os` is os-release's PRETTY_NAME, if that is known.
GrubMenu generate_menu(const BootSetup& boot, const GrubSettings& settings, std::string_view os);

struct GrubChoice {
  MenuEntry entry{};
  bool is_found = true;   ///< GRUB takes the first entry for a name that it cannot find
  bool is_guess = false;  ///< the name was compared with one that is only partly known
};

/// `path` is as GRUB_DEFAULT: numbers, titles or ids, with ">" after a submenu's.
GrubChoice choose_entry(const GrubMenu& menu, std::string_view path);

}  // namespace krepro
