#include "nodes/helper/rules/hold_rules.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/erase.hpp>

#include "base/debian_version.hpp"
#include "collectors/boot/grub_menu.hpp"
#include "collectors/packages/package_names.hpp"
#include "collectors/packages/stanzas.hpp"

namespace krepro {
namespace {

Words installed_where(const Packages& packages, const auto& is_wanted) {
  Words names;
  for (const auto& [name, package] : packages) {
    if (package.is_installed() && is_wanted(name, package)) names.push_back(name);
  }
  return names;
}

bool is_part_of(const std::string& release, const std::string& name) {
  return name.starts_with("linux-") &&
         (name.ends_with('-' + release) || name.ends_with(release + "-unsigned"));
}

bool is_of_driver(const Home& home, const std::string& name, const Package& package) {
  return !home.driver.empty() && package.version.starts_with(home.driver + '-') &&
         contains(name, "nvidia");
}

/// Each is built for one driver, and so has to move with it.
bool is_driver_module(const std::string& name) {
  return name.starts_with("linux-") && belongs_to_driver(name) && !contains(name, "-nvidia-fs-") &&
         !is_kernel_metapackage(name);
}

/// The version of each installed image, by its release.
std::map<std::string, std::string> images_in(const Packages& packages) {
  std::map<std::string, std::string> images;
  for (const auto& [name, package] : packages) {
    const std::string release = release_of_image(name);
    if (package.is_installed() && !release.empty()) images[release] = package.version;
  }
  return images;
}

bool has_module(const Packages& packages, const std::string& release) {
  return !installed_where(packages, [&](const std::string& name, const Package&) {
            return name.starts_with("linux-modules-") && is_driver_module(name) &&
                   is_part_of(release, name);
          }).empty();
}

void judge_kernels(const Home& home, const Verified& verified, const Packages& after,
                   Blockers& blockers) {
  const auto before = images_in(home.packages);
  const auto images = images_in(after);
  for (const auto& [release, version] : images) {
    if (release == verified.release) continue;
    if (!before.contains(release)) {
      blockers.push_back(
          {"apt would install " + release + ", which was not verified", "Verify that one"});
    } else if (is_older_version(verified.release, release)) {
      blockers.push_back({release + " is installed, and would boot in place of " + verified.release,
                          "Verify it, or remove it"});
    }
  }
  const auto image = images.find(verified.release);
  if (image == images.end()) {
    blockers.push_back({"apt would not install " + verified.release,
                        "See why with apt-cache policy; an update may be phased, or pinned"});
  } else if (const auto& build = verified.package_version;
             build && image->second != *build &&
             // The same build, signed again.
             !image->second.starts_with(*build + '+')) {
    blockers.push_back({fmt::format("apt would have {} at {}, and the one verified was '{}'",
                                    verified.release, image->second, *build),
                        "Verify that build"});
  }
  if (before.contains(home.release) && !images.contains(home.release))
    blockers.push_back({"apt would remove " + home.release + ", which is to stay as a fallback",
                        "Find the conflict with apt-get --simulate dist-upgrade"});
}

constexpr const char* kLifted = "# lifted by krepro: ";

/// An indented line may be all that a block holds, so it is left.
bool is_pin(std::string_view line) {
  if (line.starts_with("export ")) line.remove_prefix(std::string_view("export ").size());
  if (!line.starts_with("GRUB_DEFAULT=") && !line.starts_with("GRUB_TOP_LEVEL=")) return false;
  const std::string_view value = trim(line.substr(line.find('=') + 1));
  const std::size_t end = value.starts_with('"') || value.starts_with('\'')
                              ? value.find(value.front(), 1)
                              : std::min(value.find_first_of(" \t;"), value.size()) - 1;
  if (end == std::string_view::npos) return false;
  const std::string_view chosen = trim(value.substr(0, end + 1), "\"'");
  const std::string_view rest = trim(value.substr(end + 1));
  return !chosen.empty() && chosen != "0" && (rest.empty() || rest.starts_with('#'));
}

}  // namespace

Words packages_to_hold(const Home& home) {
  return installed_where(home.packages, [&](const std::string& name, const Package& package) {
    return !package.held && (is_kernel_metapackage(name) || is_part_of(home.release, name) ||
                             is_of_driver(home, name, package));
  });
}

Words holds_to_lift(const Home& home, const std::string& release) {
  return installed_where(home.packages, [&](const std::string& name, const Package& package) {
    return package.held &&
           (follows_flavour(name, flavour_of(release)) || is_part_of(release, name) ||
            is_of_driver(home, name, package) || is_driver_module(name));
  });
}

Words fallback_to_keep(const Home& home) {
  return installed_where(home.packages, [&](const std::string& name, const Package& package) {
    return package.automatic && is_part_of(home.release, name);
  });
}

void judge_upgrade(const Home& home, const Verified& verified, const Changes& changes,
                   HoldPlan& plan) {
  Packages after = home.packages;
  for (const auto& [name, version] : changes.installed) after[name] = {version};
  for (const std::string& name : changes.removed) {
    after.erase(name);
    if (std::ranges::any_of(verified.mitigation_packages,
                            [&](const std::string& part) { return contains(name, part); }))
      plan.blockers.push_back({"apt would remove " + name + ", and the mitigation with it",
                               "Put the argument in a drop-in of your own, and hold that package"});
  }
  judge_kernels(home, verified, after, plan.blockers);
  const std::string driver =
      packaged_driver(home.packages).empty() ? home.driver : packaged_driver(after);
  if (driver != verified.driver) {
    plan.blockers.push_back(
        {fmt::format("apt would have driver '{}', and the verification has '{}'", driver,
                     verified.driver),
         "Verify it with --driver " + driver});
  }
  if (!has_module(home.packages, home.release)) return;
  if (images_in(after).contains(verified.release) && !has_module(after, verified.release))
    plan.blockers.push_back({"apt would install no NVIDIA module for " + verified.release,
                             "Wait for it to be published, or install the modules' metapackage"});
  if (!has_module(after, home.release))
    plan.cautions.push_back("the fallback, " + home.release + ", will have no NVIDIA module");
}

std::string comment_out_pin(std::string_view settings) {
  std::string text;
  while (!settings.empty()) {
    const std::string_view line =
        settings.substr(0, std::min(settings.find('\n'), settings.size() - 1) + 1);
    text.append(is_pin(line) ? kLifted : "").append(line);
    settings.remove_prefix(line.size());
  }
  return text;
}

std::string restore_pin(std::string_view settings) {
  return boost::erase_all_copy(std::string(settings), kLifted);
}

std::string without_holds(std::string_view status, const Words& names) {
  std::string text;
  const char* copied_to = status.data();
  for_each_stanza(status, [&](const Stanza& package) {
    const std::string_view wanted = DpkgStatus(package).wanted;
    const auto is_it = [&](std::string_view name) {
      return name.substr(0, name.find(':')) == package["Package"];
    };
    if (wanted != "hold" || std::ranges::none_of(names, is_it)) return;
    text.append(copied_to, wanted.data()).append("install");
    copied_to = wanted.data() + wanted.size();
  });
  return text.append(copied_to, status.data() + status.size());
}

std::string menu_path(std::string_view grub_cfg, const std::string& release) {
  const auto is_it = [&](const MenuEntry& entry) {
    return entry.id.starts_with("gnulinux-" + release + "-advanced-");
  };
  const GrubMenu menu = parse_grub_menu(grub_cfg);
  Words ids;
  for (const MenuEntry* entry : path_to_entry(menu, is_it)) ids.push_back(entry->id);
  return fmt::format("{}", fmt::join(ids, ">"));
}

}  // namespace krepro
