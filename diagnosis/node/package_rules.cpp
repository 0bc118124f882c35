#include "diagnosis/node/package_rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "collectors/packages/package_names.hpp"
#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/node/apt_pins.hpp"

namespace krepro {
namespace {

std::string installed_driver(const InstalledPackages& packages) {
  for (const char* stem : {"nvidia-kernel-common-", "libnvidia-compute-", "nvidia-driver-"}) {
    const auto found = packages.lower_bound(stem);
    if (found != packages.end() && found->first.starts_with(stem) &&
        std::isdigit(found->first[std::string_view(stem).size()]) != 0)
      return found->second.version.substr(0, found->second.version.find('-'));
  }
  return {};
}

bool has_module_for(const std::string& driver, const InstalledKernel& kernel,
                    const InstalledPackages& packages) {
  static const RE2 kBound(R"(nvidia-kernel-common-\S+ \([<>]?= ([\d.]+))");
  const std::string stem = "linux-modules-nvidia-" + driver.substr(0, driver.find('.')) + '-';
  for (const auto& [name, package] : packages) {
    std::string built_for = driver;
    RE2::PartialMatch(package.depends, kBound, &built_for);
    if (name.starts_with(stem) && name.ends_with('-' + kernel.release)) return built_for == driver;
  }
  const auto& module = kernel.nvidia_module;
  return module && (module->empty() || (driver + '.').starts_with(*module + '.'));
}

void examine_driver(const Identity& identity, const std::string& installed, Findings& findings) {
  const std::optional<std::string>& loaded = identity.driver.value;
  if (loaded && *loaded != installed) {
    findings.push_back(
        make_finding(FindingId::driver_mismatch,
                     fmt::format("{} is loaded and {} installed", *loaded, installed)));
  } else if (!loaded && identity.gpus.value && !identity.gpus.value->empty()) {
    findings.push_back(
        make_finding(FindingId::driver_not_loaded, "there is a GPU, and no /proc/driver/nvidia"));
  }
}

void examine_holds(const InstalledPackages& packages, const AptState& apt, PackageState& state,
                   Findings& findings) {
  for (const auto& [name, package] : packages) {
    if (!is_kernel_metapackage(name)) continue;
    if (package.held) {
      state.held.push_back(name);
    } else if (const auto file = find_pin(apt.pins, name, package)) {
      state.pinned[name] = *file;
    } else {
      state.not_held.push_back(name);
    }
  }
  if (state.held.size() + state.pinned.size() > 0 && !state.not_held.empty()) {
    Finding& finding = findings.emplace_back(make_finding(
        FindingId::holds_incomplete, fmt::format("not held: {}", fmt::join(state.not_held, " "))));
    if (!state.pinned.empty())
      finding.remedy += ", or add them to the pin in " + state.pinned.begin()->second;
  }
  state.pinned.merge(find_barred_kernels(apt.pins));
}

void examine_unfinished(const AptState& apt, Findings& findings) {
  if (apt.unfinished.empty()) return;
  const auto& [name, state] = *apt.unfinished.begin();
  const std::size_t more = apt.unfinished.size() - 1;
  findings.push_back(
      make_finding(FindingId::update_failed,
                   fmt::format("{} is {}{}", name, state,
                               more > 0 ? fmt::format(", and {} more are unfinished", more) : ""),
                   Severity::warning));
  findings.back().remedy = "Run sudo dpkg --configure -a, and mend what it reports";
}

}  // namespace

PackageState examine_packages(const NodeState& node, const BootSetup& boot,
                              const std::string& next_release, Findings& findings) {
  const InstalledPackages packages = node.setup.packages.value.value_or(InstalledPackages());
  PackageState state;
  examine_holds(packages, boot.apt, state, findings);
  examine_unfinished(boot.apt, findings);
  state.driver = installed_driver(packages);
  if (state.driver.empty()) state.driver = node.identity.driver.value.value_or("");
  examine_driver(node.identity, state.driver, findings);
  if (state.driver.empty()) return state;
  std::vector<std::string> lacking;
  for (const InstalledKernel& kernel : boot.kernels) {
    const bool has_one = has_module_for(state.driver, kernel, packages);
    if (has_one || boot.shows_nvidia_modules) {
      if (!(state.has_module[kernel.release] = has_one)) lacking.push_back(kernel.release);
    } else if (kernel.release == next_release && node.identity.release.value != next_release) {
      findings.push_back(make_finding(FindingId::undetermined,
                                      "whether " + next_release + " has an NVIDIA module"));
    }
  }
  if (lacking.empty()) return state;
  const bool boots_next = std::ranges::count(lacking, next_release) > 0;
  findings.push_back(
      make_finding(FindingId::module_missing,
                   fmt::format("driver {}: {}{}", state.driver, fmt::join(lacking, ", "),
                               boots_next ? "; the next restart boots " + next_release : ""),
                   boots_next ? Severity::fault : Severity::warning));
  return state;
}

}  // namespace krepro
