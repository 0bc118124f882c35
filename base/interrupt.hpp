// Turns Ctrl-C into an exception in every waiting thread, so that destructors stop all children.
#pragma once

#include <chrono>
#include <optional>

namespace krepro {

/// Not a std::exception, so that nothing mistakes it for a fault of a node and records it.
struct Interrupted {
  int signal;
};

/// Catches SIGINT, SIGTERM and SIGALRM, and SIGHUP unless under nohup.
void catch_interrupts();

/// Becomes readable, and stays so, at the first such signal. Negative before catch_interrupts().
int interrupt_fd();

void throw_if_interrupted();

/// Has SIGALRM come after that long, in place of any that was due. With none, it only calls that
/// off.
void interrupt_after(std::optional<std::chrono::microseconds> time);

/// For tidying up that has to wait. A further signal interrupts that too.
void forget_interrupt();

/// A sleep that heeds them.
void pause_for(std::chrono::milliseconds time);

}  // namespace krepro
