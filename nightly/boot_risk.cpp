#include "nightly/boot_risk.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "nightly/results.hpp"
#include "planners/runs/run_store.hpp"
#include "planners/verify/verifier.hpp"

namespace krepro {
namespace {

/// With nothing left that means another thing on another day: "their own", or a file's name.
BootTarget spelled_out(const BootTarget& target, const RunPlan& plan,
                       const std::string& own_release) {
  const auto planned = std::ranges::find(plan.kernels, target.kernel, &PlannedKernel::name);
  const bool is_file = planned != plan.kernels.end() && !planned->sha256.empty();
  return {is_file                 ? planned->sha256
          : target.kernel.empty() ? own_release
                                  : target.kernel,
          std::string(trim(target.cmdline)),
          target.driver.empty() ? plan.home_driver : target.driver};
}

}  // namespace

void BootHistory::learn(const SshSettings& nodes, const RunRecord& run) {
  const RunPlan& plan = run.header.plan;
  // A search boots its own probes, and not the plan's targets.
  if (!plan.backend().has_fleet || plan.search() || plan.ssh.config != nodes.config ||
      !std::ranges::is_permutation(plan.ssh.nodes, nodes.nodes))
    return;
  const std::vector<BootTarget> targets = plan.targets();
  for (const Visit& visit : run.history.visits()) {
    const BootTarget& target = targets.at(visit.step.cell);
    if (visit.boot && !visit.boot->fault)
      add_once(booted, spelled_out(target, plan, visit.boot->booted.expected_release));
    if (!did_not_boot(visit)) continue;
    // It does not say which release their own was, so it counts against any.
    std::erase_if(booted, [&](const BootTarget& each) {
      return each == spelled_out(target, plan, each.kernel);
    });
  }
  if (plan.verification() && plan.night.empty() &&
      Verifier(plan, *plan.verification()).assess(run.history).answer != Answer::inconclusive)
    add_once(verified_by_hand, plan.listed_targets.at(kAsConfigured).kernel);
}

BootHistory read_boot_history(const SshSettings& nodes, const fs::path& store) {
  BootHistory history;
  for (const fs::path& folder : list_directory(store)) {
    if (const auto run =
            try_reading([&] { return read_journal(RunFolder{folder}.journal()); }).value)
      history.learn(nodes, *run);
  }
  return history;
}

void require_agreed_debs(const RunPlan& plan, const Schedule& schedule) {
  for (const PlannedKernel& kernel : plan.kernels) {
    for (std::size_t i = 0; i < kernel.deb_sha256s.size(); ++i) {
      if (std::ranges::count(schedule.deb_sha256s, kernel.deb_sha256s[i]) == 0)
        throw Error(kernel.debs.at(i) + " is new or has changed since the nightly was enabled",
                    "To have it installed as root, enable the nightly again");
    }
  }
}

std::vector<std::string> beyond_rescue(const SshSettings& nodes, const std::string& controller) {
  std::vector<std::string> names = nodes.nodes;
  std::erase_if(names, [&](const std::string& name) {
    return name != controller && nodes.power_cycle.contains(name);
  });
  return names;
}

std::map<std::size_t, std::string> too_risky(const RunPlan& plan, const Unattended& night) {
  const std::vector<std::string> exposed = beyond_rescue(plan.ssh, night.controller);
  if (!plan.reboots() || exposed.empty() || night.boot_without_power_cycle) return {};
  const BootTarget home = spelled_out({}, plan, night.home_release);
  const std::vector<BootTarget> targets = plan.targets();
  std::map<std::size_t, std::string> reasons;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const BootTarget wanted = spelled_out(targets[i], plan, night.home_release);
    if (plan.skipped.contains(i) || wanted == home ||
        std::ranges::count(night.history.booted, wanted) > 0)
      continue;
    reasons[i] = fmt::format(
        "it has never booted on these nodes, and nothing could cycle the power of {} after an "
        "early hang. Use krepro {} on it while you can reach them, or enable the nightly with "
        "--boot-without-power-cycle",
        fmt::join(exposed, " or "),
        plan.verification() ? "verify"
        : plan.comparison() ? "compare"
                            : "run");
  }
  return reasons;
}

}  // namespace krepro
