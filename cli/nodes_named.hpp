// Which machines `setup`, `status` and `restore` are about.
#pragma once

#include "cli/commands.hpp"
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

}  // namespace krepro
