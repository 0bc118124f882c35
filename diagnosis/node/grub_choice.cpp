#include "diagnosis/node/grub_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace krepro {
namespace {

std::vector<std::string> in_menu_order(const BootSetup& boot, const GrubSettings& settings) {
  std::vector<std::string> releases;
  for (const InstalledKernel& kernel : boot.kernels) releases.push_back(kernel.release);
  const std::string preferred = settings.value_of("GRUB_FLAVOUR_ORDER");
  const auto flavours = split(preferred);
  std::ranges::stable_sort(releases, {}, [&](const std::string& release) {
    return std::pair(!settings.value_of("GRUB_TOP_LEVEL").ends_with("vmlinuz-" + release),
                     std::ranges::find_if(flavours, [&](std::string_view flavour) {
                       return release.ends_with('-' + std::string(flavour));
                     }));
  });
  return releases;
}

/// Debian's and Ubuntu's own settings take the distributor from a command, which prints its name.
std::string menu_name(std::string distributor, std::string_view os) {
  if (distributor.find(kUnknownOutput) != std::string::npos) {
    if (os.empty()) return {kUnknownOutput};
    distributor = os.substr(0, os.find(' '));
  }
  if (distributor == "Ubuntu" || distributor == "Kubuntu") return distributor;
  return std::string(trim(distributor + " GNU/Linux"));
}

bool may_be_called(std::string_view name, std::string_view wanted) {
  const std::size_t gap = name.find(kUnknownOutput);
  return gap != std::string_view::npos && name.size() > 1 &&
         wanted.starts_with(name.substr(0, gap)) && wanted.ends_with(name.substr(gap + 1));
}

/// Past the end if there is none.
auto find_entry_called(const std::vector<MenuEntry>& entries, std::string_view name,
                       bool& is_guess) {
  // GRUB reads a number from the start of the name, whatever follows it.
  const auto index = parse_integer<std::size_t>(
      name.empty() ? "0" : name.substr(0, name.find_first_not_of("0123456789")));
  if (index) return entries.begin() + static_cast<std::ptrdiff_t>(std::min(*index, entries.size()));
  return std::ranges::find_if(entries, [&](const MenuEntry& entry) {
    if (entry.title == name || entry.id == name) return true;
    const bool may_be = may_be_called(entry.title, name) || may_be_called(entry.id, name);
    is_guess |= may_be;
    return may_be;
  });
}

}  // namespace

GrubMenu generate_menu(const BootSetup& boot, const GrubSettings& settings, std::string_view os) {
  const std::string name = menu_name(settings.value_of("GRUB_DISTRIBUTOR"), os);
  const std::string device = boot.root_uuid.empty() ? std::string{kUnknownOutput} : boot.root_uuid;
  const std::string common = settings.value_of("GRUB_CMDLINE_LINUX");
  const std::string usual(trim(common + ' ' + settings.value_of("GRUB_CMDLINE_LINUX_DEFAULT")));
  GrubMenu menu{{}, settings.value_of("GRUB_DEFAULT")};
  if (menu.default_entry == "saved") menu.default_entry = boot.grub_variable("saved_entry");
  for (const std::string& release : in_menu_order(boot, settings)) {
    const std::string title = fmt::format("{}, with Linux {}", name, release);
    menu.entries.push_back(
        {title, fmt::format("gnulinux-{}-advanced-{}", release, device), release, usual, true});
    if (settings.value_of("GRUB_DISABLE_RECOVERY") != "true")
      menu.entries.push_back({title + " (recovery mode)",
                              fmt::format("gnulinux-{}-recovery-{}", release, device), release,
                              "recovery " + common, true});
  }
  if (menu.entries.empty()) return menu;
  const std::string flat = settings.value_of("GRUB_DISABLE_SUBMENU");
  if (flat != "y" && flat != "true")
    menu.entries = {{name, "gnulinux-simple-" + device, menu.entries.front().release, usual, true},
                    {"Advanced options for " + name, "gnulinux-advanced-" + device, "", "", false,
                     menu.entries}};
  menu.entries.push_back({"UEFI Firmware Settings", std::string(kFirmwareEntry)});
  return menu;
}

GrubChoice choose_entry(const GrubMenu& menu, std::string_view path) {
  GrubChoice choice;
  for (const std::vector<MenuEntry>* entries = &menu.entries; !entries->empty();) {
    const std::string_view name = path.substr(0, path.find('>'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    auto chosen = find_entry_called(*entries, name, choice.is_guess);
    if (chosen == entries->end()) chosen = entries->begin(), choice.is_found = false;
    choice.entry = *chosen;
    entries = &chosen->entries;
  }
  return choice;
}

}  // namespace krepro
