// What krepro falls back on when no nodes are named.
#pragma once

#include "nodes/ssh/fleet.hpp"
#include "planners/runs/run_store.hpp"

namespace krepro {

struct RunOnNodes {
  RunFolder folder;
  RunRecord record;
};

/// The newest run, if it can still be read.
std::optional<RunOnNodes> latest_run();
/// The same, if it was on real machines.
std::optional<RunOnNodes> latest_run_on_nodes();

/// The latest run's settings, with `nodes`; or if that is empty, with those of the session that
/// holds this machine, or else the run's own. Throws Error if there are none.
SshSettings recall_nodes(const std::vector<std::string>& nodes);

/// Those of `fleet` whose workloads an unfinished run with no reboots has stopped. It leaves no
/// session on a node, so only its journal knows that `after` is owed.
std::vector<Host*> hosts_owed_after(const RunOnNodes& run, Fleet& fleet);

}  // namespace krepro
