// Which machines a command is about.
#pragma once

#include "cli/commands.hpp"
#include "diagnosis/check.hpp"
#include "planners/controller/latest_run.hpp"
#include "planners/runs/run_record.hpp"
#include "planners/runs/run_store.hpp"

namespace krepro {

/// Those that were named; or else those of the session that holds this machine, or of the latest
/// run. Throws Error if there are none.
SshSettings find_nodes(const NodeNames& names);

/// Those that were named, or else this machine. None if copies of their files are to be read.
SshSettings live_nodes(const NodesToCheck& where);

Checkup check_named(const NodesToCheck& where);

inline ExitCode exit_code_of(Health health) {
  if (health == Health::fault) return ExitCode::fail;
  return health == Health::unknown ? ExitCode::inconclusive : ExitCode::pass;
}

}  // namespace krepro
