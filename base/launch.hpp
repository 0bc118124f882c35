#pragma once

#include "base/process.hpp"

namespace krepro {

struct StandardStreams {
  int input, output, errors;
};

/// Starts `command` as Child describes, and leaves it to the caller to reap.
pid_t launch(const Command& command, StandardStreams streams);

}  // namespace krepro
