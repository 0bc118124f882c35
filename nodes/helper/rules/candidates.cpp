#include "nodes/helper/rules/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "nodes/helper/rules/relations.hpp"

namespace krepro {
namespace {

constexpr std::string_view kModulePrefix = "linux-modules-nvidia-";

std::string branch_of(const std::string& driver) { return driver.substr(0, driver.find('.')); }

/// Such as linux-modules-nvidia-580-open-RELEASE. Empty if the node's modules are not prebuilt.
std::string module_package(const Home& home, const std::string& release,
                           const std::string& driver) {
  const std::string stem = std::string(kModulePrefix) + branch_of(home.driver) + '-';
  std::string found;
  for (const auto& [name, package] : home.packages) {
    if (!package.is_installed() || !name.starts_with(stem)) continue;
    const std::size_t its_release = name.find_first_of("0123456789", stem.size());
    const bool is_homes = name.ends_with('-' + home.release);
    // Home may have come without its module, and another kernel's then shows the variant.
    if (!is_homes && (home.has("dkms") || its_release == std::string::npos ||
                      !home.has("linux-image-" + name.substr(its_release))))
      continue;
    found = fmt::format("{}{}-{}{}", kModulePrefix, branch_of(driver),
                        name.substr(stem.size(), its_release - stem.size()), release);
    if (is_homes) break;
  }
  return found;
}

/// What home's driver packages are called for another driver.
Words driver_packages(const Home& home, const std::string& driver) {
  Words names;
  for (const auto& [name, package] : home.packages) {
    if (!package.is_installed() || !package.version.starts_with(home.driver + '-') ||
        name.starts_with("nvidia-driver-") || name.starts_with("nvidia-headless-") ||
        !contains(name, '-' + branch_of(home.driver))) {
      continue;
    }
    const std::string renamed = boost::replace_all_copy(name, home.driver, driver);
    names.push_back(
        boost::replace_first_copy(renamed, '-' + branch_of(home.driver), '-' + branch_of(driver)));
  }
  return names;
}

/// Those of the old driver that the new one does not replace. Left in, apt would refuse, as some
/// are held, or else upgrade the metapackages, and the kernel with them. Firmware can stay.
Words left_over(const Home& home, const Offers& install) {
  const std::string branch = '-' + branch_of(home.driver);
  Words names;
  for (const auto& [name, package] : home.packages) {
    const bool is_its =
        name.starts_with(kModulePrefix) || package.version.starts_with(home.driver + '-');
    if (package.is_installed() && is_its && contains(name, branch) &&
        !name.starts_with("nvidia-firmware-") &&
        std::ranges::count(install, name, &Offer::name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

/// The kernel's image, and its optional parts. Only some series have extra modules.
Words kernel_packages(const Home& home, const std::string& release) {
  Words names = {"linux-image-" + release, "linux-modules-extra-" + release};
  if (home.has("dkms")) names.push_back("linux-headers-" + release);
  return names;
}

/// The version that is installed, if it will do, and otherwise the first that will.
const Offer* pick(const Home& home, const Offers& offers, const std::string& name,
                  const auto& will_do) {
  const Offer* best = nullptr;
  for (const Offer& offer : offers) {
    if (offer.name != name || !will_do(offer)) continue;
    if (!offer.file.empty() || (home.has(name) && home.packages.at(name).version == offer.version))
      return &offer;
    if (best == nullptr) best = &offer;
  }
  return best;
}

const Offer* pick_module(const Home& home, const Offers& offers, const std::string& release,
                         const std::string& driver) {
  return pick(home, offers, module_package(home, release, driver), [&](const Offer& offer) {
    return contains(offer.depends, "= " + driver + ')') ||
           contains(offer.depends, "= " + driver + '-');
  });
}

/// It names the drivers that the module is built for, since a new kernel often needs a new one.
std::string explain_no_module(const Offers& offers, const std::string& module,
                              const std::string& driver) {
  Words others;
  for (const Offer& offer : offers) {
    if (offer.name != module) continue;
    for (const std::vector<Relation>& choice : parse_depends(offer.depends)) {
      const Relation& needs = choice.front();
      if (needs.name.starts_with("nvidia-kernel-common-") && needs.comparison == ">=")
        add_once(others, needs.version.substr(0, needs.version.find('-')));
    }
  }
  return fmt::format("there is no {} for driver {}{}{}", module, driver,
                     others.empty() ? "" : ", only for ", fmt::join(others, " and "));
}

}  // namespace

std::string packaged_driver(const Packages& packages) {
  for (const auto& [name, package] : packages) {
    if (package.is_installed() && name.starts_with("nvidia-kernel-common-"))
      return package.version.substr(0, package.version.find('-'));
  }
  return {};
}

std::string release_of_image(const std::string& package) {
  constexpr std::string_view kPrefix = "linux-image-";
  const std::string name = boost::replace_first_copy(package, "-unsigned", "");
  const bool is_image = name.starts_with(kPrefix) && std::isdigit(name[kPrefix.size()]) != 0 &&
                        !contains(name, "-dbg");
  return is_image ? name.substr(kPrefix.size()) : "";
}

std::string release_among(const Offers& offers) {
  Words releases;
  for (const Offer& offer : offers) releases.push_back(release_of_image(offer.name));
  std::erase(releases, "");
  if (releases.size() == 1) return releases.front();
  throw Error("the .deb files do not hold exactly one kernel",
              "Name its linux-image package, not a metapackage");
}

Words names_to_look_up(const Home& home, const std::string& release, const std::string& driver) {
  Words names =
      kernel_packages(home, release) + driver_packages(home, driver) +
      Words{module_package(home, release, driver), module_package(home, home.release, driver)};
  std::erase(names, "");
  return names;
}

Recipe choose_packages(const Home& home, const std::string& release, const std::string& driver,
                       const Offers& offers, bool has_image) {
  Recipe recipe;
  const auto add = [&](const Offer* offer) {
    if (offer != nullptr && std::ranges::count(recipe.install, offer->name, &Offer::name) == 0)
      recipe.install.push_back(*offer);
    return offer != nullptr;
  };
  for (const Offer& offer : offers) {
    if (!offer.file.empty() && !belongs_to_driver(offer.name)) add(&offer);
  }
  if (recipe.install.empty() && !has_image) {
    for (const std::string& name : kernel_packages(home, release))
      add(pick(home, offers, name, [](const Offer&) { return true; }));
  }
  const std::string module = module_package(home, release, driver);
  const Offer* module_offer = pick_module(home, offers, release, driver);
  if (driver != home.driver) {
    const std::string common = "nvidia-kernel-common-" + branch_of(driver);
    const Offer* chosen = pick(home, offers, common, [&](const Offer& offer) {
      return offer.version.starts_with(driver + '-') &&
             (module_offer == nullptr ||
              allows_version(module_offer->depends, common, offer.version));
    });
    if (chosen == nullptr) return {.missing = fmt::format("apt has no {} {}", common, driver)};
    // One version for all, since NVIDIA and Ubuntu package a driver differently. Branches differ in
    // their lesser packages.
    for (const std::string& name : driver_packages(home, driver))
      add(pick(home, offers, name,
               [&](const Offer& offer) { return offer.version == chosen->version; }));
  }
  if (!module.empty() && !add(module_offer))
    return {.missing = explain_no_module(offers, module, driver)};
  if (driver == home.driver) return recipe;
  recipe.home_loses_gpu = !module.empty() && !add(pick_module(home, offers, home.release, driver));
  recipe.remove = left_over(home, recipe.install);
  return recipe;
}

bool belongs_to_driver(const std::string& package) {
  return !package.starts_with("linux-") || package.starts_with(kModulePrefix) ||
         package.starts_with("linux-objects-nvidia-") ||
         package.starts_with("linux-signatures-nvidia-");
}

Blockers judge_changes(const Home& home, const std::string& release, bool switches_driver,
                       const Changes& changes) {
  Blockers blockers;
  const auto is_homes = [&](const std::string& name) {
    return !belongs_to_driver(name) &&
           (name.ends_with('-' + home.release) || name.ends_with(home.release + "-unsigned"));
  };
  for (const auto& [name, version] : changes.installed) {
    const bool replaces = home.has(name);
    if (is_homes(name)) {
      blockers.push_back({name + " would overwrite the files of the running kernel",
                          "Build the candidate with another release"});
    } else if (name.starts_with("linux-image-") && !contains(name, release)) {
      blockers.push_back({"apt would also install " + name,
                          "Check apt's pins, and that the driver has prebuilt modules"});
    } else if (replaces && !switches_driver &&
               (home.packages.at(name).held || contains(name, "nvidia-kernel-common"))) {
      blockers.push_back({fmt::format("{} would change {}", release, name),
                          "Name the driver that it needs under 'driver'"});
    }
  }
  for (const std::string& name : changes.removed) {
    const bool is_the_vendors =
        contains(name, "nvidia") || contains(name, "dgx") || contains(name, "cuda");
    if (switches_driver && is_the_vendors && !is_homes(name)) continue;
    blockers.push_back(
        {"apt would remove " + name, "Find the conflict with apt-get --simulate install"});
  }
  return blockers;
}

}  // namespace krepro
