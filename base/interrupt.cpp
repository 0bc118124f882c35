#include "base/interrupt.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include <atomic>
#include <csignal>

namespace krepro {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<int> wake_up = -1;

void on_signal(int signal) {
  caught_signal = signal;
  eventfd_write(wake_up, 1);
}

}  // namespace

void catch_interrupts() {
  if (wake_up < 0) wake_up = eventfd(0, EFD_CLOEXEC);
  std::signal(SIGALRM, on_signal);
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

int interrupt_fd() { return wake_up; }

void throw_if_interrupted() {
  if (caught_signal != 0) throw Interrupted{caught_signal};
}

void interrupt_after(std::optional<std::chrono::microseconds> time) {
  const std::int64_t micros = time ? std::max<std::int64_t>(time->count(), 1) : 0;
  const itimerval timer{{}, {micros / 1'000'000, micros % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void forget_interrupt() {
  eventfd_t count = 0;
  if (caught_signal.exchange(0) != 0) eventfd_read(wake_up, &count);
}

void pause_for(std::chrono::milliseconds time) {
  pollfd interrupt{interrupt_fd(), POLLIN, 0};
  poll(&interrupt, 1, static_cast<int>(time.count()));
  throw_if_interrupted();
}

}  // namespace krepro
