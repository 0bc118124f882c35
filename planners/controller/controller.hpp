// Starts a stored run, and takes it to its end. `run`, `resume` and each night share it.
#pragma once

#include "matrix/runner/runner.hpp"
#include "nodes/ssh/fleet.hpp"
#include "planners/runs/run_store.hpp"

namespace krepro {

/// Thrown when the controller's own trouble, such as a full disk, stops a run that has begun.
struct RunStopped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct RunOptions {
  /// Called once, with the number of lanes, when there is work to do.
  std::function<Listener(const RunRecord&, std::size_t)> follow{};
  bool is_new = false;   ///< if so, a run that is refused before its first step is removed again
  bool at_boot = false;  ///< it was started by its own node
  std::optional<std::size_t> jobs{};
};

/// The agent, the helper and the reproducers.
fs::path node_programs();

/// The last check, and the first change. A workload that will not stop leaves the others restarted.
void stop_workloads(Fleet& fleet, bool will_reboot);

/// For a run that was just stored: stops the workloads of `fleet`, if it has one. If that fails,
/// the run is removed again.
void claim_nodes(const RunFolder& folder, Fleet* fleet);

/// Runs the remaining steps. Throws RunStopped, NeedsAPerson, Interrupted or ControllerMustReboot.
void finish_run(OpenRun& run, const RunFolder& folder, const RunOptions& options);

/// The same, but after RunStopped the nodes are sent home first.
void finish_or_send_home(OpenRun& run, const RunFolder& folder, const RunOptions& options);

}  // namespace krepro
