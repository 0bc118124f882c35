// A run holds commands, ssh settings and kernels, so only one that this user started is acted on.
//
// The proof is outside the run, since its author chooses all that is inside, and whoever unpacks it
// owns its files: the user's private store has it under its id, as a folder or, for --out, a link.
#pragma once

#include "planners/runs/run_store.hpp"

namespace krepro {

bool is_own_run(const RunFolder& run);

/// To be called before anything that a stored run names is started or contacted. Throws Error.
void require_own_run(const RunFolder& run);

}  // namespace krepro
