// Commands and the clock, as a value that a test can replace.
#pragma once

#include "base/interrupt.hpp"
#include "base/process.hpp"

namespace krepro {

/// By default this machine's own.
class System {
 public:
  virtual ~System() = default;

  virtual Finished run(const Command& command, Clock::duration limit) {
    return run_command(command, limit);
  }
  virtual bool has_program(const std::string& name) { return find_program(name).has_value(); }
  virtual Clock::time_point now() { return Clock::now(); }
  virtual void pause(std::chrono::milliseconds time) { pause_for(time); }

  static System& real() {
    static System system;
    return system;
  }
};

}  // namespace krepro
