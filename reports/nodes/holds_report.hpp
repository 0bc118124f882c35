#pragma once

#include "nodes/ssh/holds.hpp"

namespace krepro {

/// What is to change on each node.
std::string render_hold_plan(const HoldOutcome& outcome);

/// How it ended, and the next command.
std::string render_hold_result(const HoldOutcome& outcome, const SshSettings& ssh);

}  // namespace krepro
