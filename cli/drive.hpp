// What `run` and `resume` share: taking a stored run to its end, and showing the result.
#pragma once

#include "cli/commands.hpp"
#include "matrix/run_store.hpp"
#include "matrix/verdict.hpp"
#include "nodes/ssh/holds.hpp"

namespace krepro {

struct DriveOptions {
  bool is_new = false;  ///< if so, a run that is refused before its first step is removed again
  bool json = false;
  std::optional<std::size_t> jobs{};
  bool at_boot = false;
};

/// Thrown when the controller's own trouble, such as a full disk, stops a run that has begun.
struct RunStopped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

ExitCode drive_run(const RunFolder& folder, const DriveOptions& options);

/// Only the steps of that. Throws RunStopped, NeedsAPerson, Interrupted or ControllerMustReboot.
void finish_run(Journal& journal, const RunFolder& folder, const DriveOptions& options);

/// The last check, and the first change. A workload that will not stop leaves the others restarted.
void stop_workloads(Fleet& fleet, bool will_reboot);

/// For a run that is cut short. It writes nothing here, since the disk may be full.
void send_home(const SshSettings& ssh, const std::string& run, bool may_hold_them);

/// So that `status` and `restore` find this process, for as long as it has the journal open.
void note_controller(const RunFolder& folder);

enum class Consent { plan_only, to_ask, given };

/// If the verification allows it; otherwise the outcome says why not.
HoldOutcome lift_holds(const RunResult& result, Consent consent);

ExitCode show_result(const RunResult& result, const RunFolder& folder,
                     const std::optional<HoldOutcome>& holds, bool json);

bool stdout_takes_colour();

/// The agent, the helper and the reproducers.
fs::path node_programs();

/// Asks whether to go on, unless `yes`. Throws Error if the answer is no, or there is nobody to
/// ask.
void confirm(bool yes);

}  // namespace krepro
