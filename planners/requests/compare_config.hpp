// From the options of `krepro compare` to its plan. Mistakes throw Error, before any boot.
#pragma once

#include "matrix/config/config.hpp"
#include "planners/runs/run_record.hpp"

namespace krepro {

struct CompareOptions {
  std::optional<std::string> baseline{};  ///< a kernel or a run; by default, the nodes as they boot
  std::optional<std::string> baseline_cmdline{}, baseline_driver{}, baseline_nccl{};
  std::optional<std::chrono::seconds> soak{};
  std::vector<std::string> accepted{};
};

/// The kernel, arguments, driver and NCCL of `overrides` are the candidate's.
RunPlan plan_comparison(const std::optional<Config>& config, PlanOverrides overrides,
                        const CompareOptions& options);

/// The two sides of `earlier` again. `overrides` may name fewer tests, or more boots.
RunPlan plan_comparison_again(const RunPlan& earlier, const PlanOverrides& overrides,
                              const CompareOptions& options);

/// Gives `plan` the probes, unless it names some, and the baseline, as its last target. The
/// candidate is the target of that index, with the plan's last NCCL.
Comparison add_comparison(Plan& plan, std::size_t candidate, const CompareSettings& settings,
                          const CompareOptions& options);

}  // namespace krepro
