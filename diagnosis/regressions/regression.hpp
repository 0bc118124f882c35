// A known regression: all that krepro knows of one kernel bug. To add one, write a file like
// kho.cpp, and give it a row in regression.cpp.
#pragma once

#include "collectors/snapshot.hpp"
#include "collectors/trial.hpp"
#include "diagnosis/regressions/observed.hpp"

namespace krepro {

/// A boot that has yet to happen.
struct ComingBoot {
  std::string release, arguments;
  std::optional<std::string> config;
  const NodeState& now;
};

struct Regression {
  /// Why something is no evidence; nothing if it is.
  using Doubt = std::optional<std::string>;

  struct Column {
    std::string heading;
    std::string (*text)(const Observed& node);
  };

  std::string id;     ///< in journals and JSON
  std::string label;  ///< in prose

  // What it observes.
  Exposure (*observe)(const NodeState& node);
  Exposure (*predict)(const ComingBoot& boot) = [](const ComingBoot&) { return Exposure(); };
  Findings (*diagnose)(const Exposure& exposure) = [](const Exposure&) { return Findings(); };
  /// Of those findings, the one that makes a kernel unfit to hold.
  std::optional<FindingId> fault{};
  /// What `check` finds if the next boot will have the feature on.
  std::optional<FindingId> next_boot_fault{};
  /// True if the feature is on and the running kernel shows that it does no harm.
  bool (*is_mended)(const Exposure& exposure) = [](const Exposure&) { return false; };

  // What a verdict needs. Each is asked only of a node on which this regression was observed.
  Doubt (*doubt_boot)(const Observed& node, const std::string& asked_cmdline) = nullptr;
  /// Of a trial under memory pressure.
  Doubt (*doubt_pass)(const Observed& node, const Trial& trial) = nullptr;
  Doubt (*doubt_failure)(const Observed& node, const Trial& trial, double floor_percent) = nullptr;
  /// Why a pass of CUDA's buffers alone does not clear the node.
  Doubt (*needs_control)(const Observed& node) = nullptr;

  // How `verify` brings it about, and what hides it. Arguments are written as --cmdline takes them.
  std::string force_on{};
  std::string mitigation{};
  std::string mitigation_package{};         ///< part of the name of a package that sets it
  std::string vendor_package{};             ///< that package on DGX OS, which a cure prefers
  std::vector<std::string> bad_releases{};  ///< the likeliest to be in apt first
  std::string bad_lab_kernel{};             ///< as lab/build-kernel names it

  std::vector<Column> columns{};  ///< of a run's table

  /// True if `finding` says that a node has it, now or after a restart.
  bool is_shown_by(const Finding& finding) const {
    return finding.id == fault || finding.id == next_boot_fault;
  }
};

const std::vector<Regression>& known_regressions();

Exposures observe_regressions(const NodeState& node);

/// Unknown if it was not observed, as in a run that is older than that regression.
Exposure exposure_to(const Regression& regression, const Exposures& exposures);

/// The first doubt that `hook` gives, of the regressions that were observed on `node`.
template <typename Hook>
Regression::Doubt first_doubt(Hook Regression::*hook, const Observed& node, const auto&... more) {
  for (const Regression& each : known_regressions()) {
    if (each.*hook == nullptr || !node.exposures.contains(each.id)) continue;
    if (Regression::Doubt doubt = (each.*hook)(node, more...)) return doubt;
  }
  return std::nullopt;
}

/// Boot arguments that bring every one about, and an edit that removes all their mitigations.
std::string arguments_to_force_on();
std::string edit_to_unmitigate();

}  // namespace krepro
