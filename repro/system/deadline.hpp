// Waits that end on time, and a process that ends on time even if it never wakes.
#pragma once

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <vector>

#include "outcome.hpp"

namespace repro {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline Deadline after(Clock::duration time) { return Clock::now() + time; }

/// Until one of `fds` can be read or has closed; false at the deadline. Negative ones are skipped.
inline bool wait_readable(const std::vector<int>& fds, Deadline deadline) {
  std::vector<pollfd> watched(fds.size());
  std::ranges::transform(fds, watched.begin(), [](int fd) { return pollfd{fd, POLLIN, 0}; });
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const auto timeout = static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX));
  return poll(watched.data(), watched.size(), timeout) != 0;
}

/// Has the kernel kill this process unless it is put off in time. It needs no thread, no parent
/// and no controller, and a process that is stuck in the kernel dies the moment that it can.
class KillSwitch {
 public:
  /// It allows for `timeout`, and for those who should act on that first.
  explicit KillSwitch(std::chrono::seconds timeout) : patience_(timeout + 45s) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    checked(timer_create(CLOCK_MONOTONIC, &event, &timer_), "timer_create");
    put_off();
  }
  KillSwitch(const KillSwitch&) = delete;
  KillSwitch& operator=(const KillSwitch&) = delete;
  ~KillSwitch() { timer_delete(timer_); }

  void put_off() const {
    const itimerspec when{{}, {patience_.count(), 0}};
    timer_settime(timer_, 0, &when, nullptr);
  }

 private:
  std::chrono::seconds patience_;
  timer_t timer_{};
};

/// fork(), for a child that dies with this process.
inline pid_t fork_tied(const char* name) {
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  prctl(PR_SET_NAME, name);
  return 0;
}

}  // namespace repro
