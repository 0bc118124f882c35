#pragma once

#include <thread>

#include "base/interrupt.hpp"
#include "base/process.hpp"

namespace krepro {

/// Renews one node's lease, through a login and a new process, which is what a live node can do.
class Heartbeat {
 public:
  Heartbeat(Command touch, Clock::duration period)
      : thread_([touch = std::move(touch), period](const std::stop_token& stop) {
          try {
            beat(touch, period, stop);
          } catch (const Interrupted&) {
            return;  // the lane's own thread reports it
          }
        }) {}

 private:
  static void beat(const Command& touch, Clock::duration period, const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Deadline next = after(period);
      std::optional<Child> child;
      try {
        child.emplace(touch);
      } catch (const std::system_error&) {
        child.reset();  // the next beat may do better
      }
      while (!stop.stop_requested() && Clock::now() < next)
        pause_for(std::chrono::milliseconds(100));
    }
  }

  std::jthread thread_;
};

}  // namespace krepro
