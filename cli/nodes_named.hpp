// Which machines a command is about.
#pragma once

#include "cli/commands.hpp"
#include "diagnosis/check.hpp"
#include "matrix/journal.hpp"
#include "matrix/run_store.hpp"

namespace krepro {

struct RunOnNodes {
  RunFolder folder;
  RunRecord record;
};

/// The newest run, if it was on real machines and can still be read.
std::optional<RunOnNodes> latest_run_on_nodes();

/// Those that were named; or else those of the session that holds this machine, or of the latest
/// run. Throws Error if there are none.
SshSettings find_nodes(const NodeNames& names);

/// Those that were named, or else this machine.
Checkup check_named(const NodesToCheck& where);

inline ExitCode exit_code_of(Health health) {
  if (health == Health::fault) return ExitCode::fail;
  return health == Health::unknown ? ExitCode::inconclusive : ExitCode::pass;
}

}  // namespace krepro
