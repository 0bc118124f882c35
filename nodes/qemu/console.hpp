#pragma once

#include "nodes/cluster/test_run.hpp"

namespace krepro {

/// What is left to look at when a guest falls silent.
struct GuestRemains {
  std::string console;
  std::optional<ExitStatus> qemu_exit;  ///< none if it is still running
  std::string qemu_errors;
};

/// Tells the kernel's faults from the lab's, and a panic, a hang and a reset from each other.
NodeFault explain_guest(const GuestRemains& remains);

}  // namespace krepro
