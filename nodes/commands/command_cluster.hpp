// The user's own two commands in place of nodes: one switches to a candidate, and one tests it.
#pragma once

#include "nodes/cluster/backend.hpp"

namespace krepro {

/// The stages of trials whose exit code asks for more than a verdict, as in `git bisect run`.
constexpr const char* kSkipStage = "skip";
constexpr const char* kAbortStage = "abort";

/// A target's kernel is the candidate. What they print goes to commands.log.
const Backend& command_backend();

}  // namespace krepro
