// What a night may boot with nobody there. A kernel that hangs before systemd starts is beyond
// every guard on the node, and only cutting its power brings it back.
#pragma once

#include "nightly/night.hpp"
#include "planners/runs/run_record.hpp"

namespace krepro {

/// What the runs that are kept show of one set of nodes.
struct BootHistory {
  /// Each came up on all of them when last tried. Its kernel is a release, or a .deb's hash.
  std::vector<BootTarget> booted{};
  std::vector<std::string> verified_by_hand{};  ///< releases, with an answer

  /// Ignores a run on other nodes.
  void learn(const SshSettings& nodes, const RunRecord& run);
};

/// A run that cannot be read shows nothing.
BootHistory read_boot_history(const SshSettings& nodes, const fs::path& store);

/// Those with no power_cycle, and the one that krepro runs on, if any, since it would hang too.
std::vector<std::string> beyond_rescue(const SshSettings& nodes, const std::string& controller);

struct Unattended {
  std::string controller{};  ///< the node that krepro runs on, if any
  std::string home_release{};
  BootHistory history{};
  bool boot_without_power_cycle = false;
};

/// Why not to boot each of these of the plan's targets. It is pure, and takes a surveyed plan.
std::map<std::size_t, std::string> too_risky(const RunPlan& plan, const Unattended& night);

/// Throws Error if `plan` would install a file that was not there, as it is now, when the user
/// agreed.
void require_agreed_debs(const RunPlan& plan, const Schedule& schedule);

}  // namespace krepro
