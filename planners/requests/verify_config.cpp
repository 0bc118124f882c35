#include "planners/requests/verify_config.hpp"

#include "base/error.hpp"
#include "matrix/config/config_ssh.hpp"
#include "matrix/plan/test_table.hpp"
#include "planners/requests/known_bad.hpp"

namespace krepro {
namespace {

/// Raises the trials of each test that measures, so that one stray trial does not make a boot's
/// figure.
void measure_enough(Plan& plan) {
  constexpr int kEnough = 3;
  for (const std::string& id : plan.built_in) {
    const TestRow& row = test_row(id);
    if (!row.measures(plan.test_settings[row.table])) continue;
    std::optional<int>& trials = plan.test_settings[row.table].trials;
    trials = std::max(trials.value_or(row.trials), kEnough);
  }
  for (CustomTest& test : plan.custom) {
    if (test.measure.empty()) continue;
    test.trials = std::max(test.trials, kEnough);
  }
}

void check_request(const RunPlan& plan, const PlanOverrides& overrides,
                   const VerifyOptions& options) {
  if (plan.backend().is_this_machine)
    throw Error("verifying a kernel takes reboots",
                "Add --nodes, or boot it in guests with --qemu");
  if (overrides.cmdlines.size() > 1 || overrides.drivers.size() > 1)
    throw Error("the candidate is booted in one way, with one driver",
                "Give --cmdline and --driver once each");
  if (std::ranges::all_of(plan.tests(), [](const TestSpec& test) { return test.kind.is_probe; }))
    throw Error("probes alone cannot fail on the control", "Add reg-mr to the tests");
  if (options.lift_holds && !plan.backend().has_fleet)
    throw Error("guests show nothing about your machines' holds", "Verify it with --nodes");
}

}  // namespace

RunPlan plan_verification(const std::optional<Config>& config, const PlanOverrides& overrides,
                          const VerifyOptions& options) {
  if (overrides.kernels.size() + overrides.qemu_kernels.size() != 1)
    throw Error(
        "verify takes one kernel",
        "Name its release or .deb, or give --qemu IMAGE. A matrix file's name must end in .toml");
  const Settings settings = read_settings(config, overrides);
  RunPlan plan{settings.plan};
  const VerifySettings& file = settings.verify;
  check_request(plan, overrides, options);

  std::string others;
  for (const std::string& argument : file.mitigations) others += " -" + argument;
  const std::string candidate = plan.kernels.front().name;
  std::string named_control = options.control.value_or(file.control);
  const fs::path base = options.control || !config ? "." : config->file.parent_path();
  // On real machines, the survey looks for one.
  if (named_control.empty() && plan.backend().has_guests)
    named_control = known_bad_guest_kernel().value_or("");
  const std::string driver = overrides.drivers.empty() ? "" : plan.drivers.front();
  const std::string unmitigated = edit_to_unmitigate() + others;
  plan.cmdlines = {overrides.cmdlines.empty() ? "" : plan.cmdlines.front()};
  plan.listed_targets = {{candidate, arguments_to_force_on() + others, driver},
                         {candidate, plan.cmdlines.front(), driver},
                         {candidate, unmitigated, driver}};
  plan.goal = Verification{.control_is_forced = named_control.empty(),
                           .confidence = options.confidence.value_or(file.confidence),
                           .least_boots = overrides.boots.value_or(1),
                           .accept_mitigation = options.accept_mitigation,
                           .lift_holds = options.lift_holds};
  if (!named_control.empty()) {
    const PlannedKernel control = plan.backend().plan_kernel(named_control, base);
    if (control.name != candidate) plan.kernels.push_back(control);
    // The nodes' own driver, since a superseded kernel gets no module for a newer one.
    const std::string its_driver =
        options.control_driver ? plan_driver(*options.control_driver) : file.control_driver;
    plan.listed_targets[kControl] = {control.name, unmitigated,
                                     plan.backend().has_fleet ? its_driver : ""};
  }
  if (plan.backend().has_fleet) measure_enough(plan);
  plan.boots = 1;
  plan.drivers = {driver};
  if (plan.backend().has_fleet || options.comparing.baseline) {
    Comparison asked = add_comparison(plan, kAsConfigured, settings.compare, options.comparing);
    if (commits_cuda_only_if_needed(plan)) asked.most_pressure = PressureKind::ballast;
    plan.verification()->comparison = asked;
  } else if (options.comparing.soak || !options.comparing.accepted.empty()) {
    throw Error("guests have no kernel of their own to compare with", "Add --baseline IMAGE");
  }
  return plan;
}

}  // namespace krepro
