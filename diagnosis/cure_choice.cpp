#include "diagnosis/cure_choice.hpp"

#include "base/debian_version.hpp"
#include "collectors/boot/cmdline_edit.hpp"

namespace krepro {
namespace {

using Nodes = std::vector<CheckedNode>;

std::string release_of(const CheckedNode& node) {
  return node.state.identity.release.value.value_or("");
}

bool is_affected_now(const Regression& regression, const CheckedNode& node) {
  const Exposure now = exposure_to(regression, node.exposures);
  return now.state == FeatureState::on && !regression.is_mended(now);
}

/// With the arguments of the node's next boot, which are those that GRUB's settings give.
bool is_clear_in(const Regression& regression, const CheckedNode& node,
                 const std::string& release) {
  const auto kernel = std::ranges::find(node.boot.kernels, release, &InstalledKernel::release);
  std::optional<std::string> config =
      kernel != node.boot.kernels.end() ? kernel->config.value : std::nullopt;
  if (!config && release == release_of(node)) config = node.state.kernel_config.value;
  return regression.predict({release, node.next_boot.arguments, config, node.state}).state ==
         FeatureState::off;
}

bool lacks_module(const CheckedNode& node, const std::string& release) {
  const auto found = node.packages.has_module.find(release);
  return found != node.packages.has_module.end() && !found->second;
}

/// Those that some node has, and on no node without its NVIDIA module: running ones first, and then
/// the newest. Any newer than what runs is untried, and so is left out.
std::vector<std::string> usable_releases(const Nodes& nodes) {
  std::vector<std::string> running, releases;
  for (const CheckedNode& node : nodes) {
    running.push_back(release_of(node));
    for (const InstalledKernel& kernel : node.boot.kernels) releases.push_back(kernel.release);
  }
  std::sort(running.rbegin(), running.rend(), is_older_version);
  std::sort(releases.rbegin(), releases.rend(), is_older_version);
  releases.insert(releases.begin(), running.begin(), running.end());
  std::erase_if(releases, [&](const std::string& release) {
    return release.empty() || is_older_version(running.front(), release) ||
           std::ranges::any_of(
               nodes, [&](const CheckedNode& node) { return lacks_module(node, release); });
  });
  return releases;
}

std::optional<CureChoice> choose_for(const Regression& regression, const Nodes& nodes) {
  const std::vector<std::string> usable = usable_releases(nodes);
  const std::string first = release_of(nodes.front());
  const bool can_stay = std::ranges::count(nodes, first, release_of) == std::ssize(nodes) &&
                        (first.empty() || std::ranges::count(usable, first) > 0);
  const bool can_mitigate =
      !regression.mitigation.empty() && std::ranges::none_of(nodes, [&](const CheckedNode& node) {
        return is_affected_now(regression, node) &&
               !CmdlineEdit(regression.mitigation)
                    .first_unmet(node.state.identity.cmdline.value.value_or(""));
      });
  if (can_stay && std::ranges::all_of(nodes, [&](const CheckedNode& node) {
        return !is_affected_now(regression, node) && is_clear_in(regression, node, first);
      }))
    return CureChoice();
  if (can_stay && can_mitigate) return CureChoice{"", regression.mitigation};
  for (const std::string& release : usable) {
    const auto is_unknown_or_clear = [&](const CheckedNode& node) {
      return is_clear_in(regression, node, release) ||
             (release_of(node) != release &&
              std::ranges::count(node.boot.kernels, release, &InstalledKernel::release) == 0);
    };
    const auto fails_in_it = [&](const CheckedNode& node) {
      return release_of(node) == release && is_affected_now(regression, node);
    };
    if (std::ranges::all_of(nodes, is_unknown_or_clear) && std::ranges::none_of(nodes, fails_in_it))
      return CureChoice{release, ""};
  }
  if (can_mitigate && !usable.empty()) return CureChoice{usable.front(), regression.mitigation};
  return std::nullopt;
}

}  // namespace

std::optional<CureChoice> choose_cure(const Checkup& checkup) {
  if (std::ranges::any_of(checkup.nodes, [](const CheckedNode& node) {
        return !node.unreachable.empty() || node.boot.is_held_by_a_run;
      }))
    return std::nullopt;
  for (const Regression& each : known_regressions()) {
    if (std::ranges::any_of(checkup.findings,
                            [&](const Finding& finding) { return each.is_shown_by(finding); }))
      return choose_for(each, checkup.nodes);
  }
  return std::nullopt;
}

}  // namespace krepro
