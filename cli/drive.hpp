// What `run` and `resume` share: taking a stored run to its end, and showing the result.
#pragma once

#include "cli/commands.hpp"
#include "nightly/nightly_run.hpp"
#include "nodes/ssh/holds.hpp"
#include "planners/controller/controller.hpp"
#include "planners/runs/run_result.hpp"
#include "planners/runs/run_store.hpp"

namespace krepro {

ExitCode drive_run(const RunFolder& folder, RunOptions options, bool json);

enum class Consent { plan_only, to_ask, given };

/// If the verification allows it; otherwise the outcome says why not.
HoldOutcome lift_holds(const RunResult& result, Consent consent);

ExitCode show_result(const RunResult& result, const RunFolder& folder,
                     const std::optional<HoldOutcome>& holds, bool json);

/// Says so, prints `json`, and reboots this machine, which then needs no controller.
ExitCode reboot_and_finish(const ControllerMustReboot& request, const SshSettings& nodes,
                           const std::string& json);

/// Then reboots this machine, if the night needs that.
ExitCode show_night(const NightOutcome& outcome, bool json);

bool stdout_takes_colour();

/// Asks whether to go on, unless `yes`. Throws Error if the answer is no, or there is nobody to
/// ask.
void confirm(bool yes);

}  // namespace krepro
