// What runs on the node by itself while a session lasts, and brings it home with no controller.
#pragma once

#include "nodes/helper/session/session.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// krepro-guard and krepro-tend, and settings that keep apt's timers and autoremove off the
/// packages.
void install_units(const Machine& machine);
void start_tending(const Machine& machine);
void remove_units(const Machine& machine);

/// Ends once nobody has touched kLeaseFile for the deadline. It goes by the monotonic clock, since
/// some nodes' wall clocks jump after boot.
class Lease {
 public:
  Lease(const Machine& machine, std::chrono::seconds deadline)
      : machine_(machine), deadline_(deadline) {}
  bool has_run_out();

 private:
  const Machine& machine_;
  std::chrono::seconds deadline_;
  fs::file_time_type touched_{};
  Clock::time_point renewed_ = machine_.system().now();
};

/// krepro-guard, in a trial boot. It feeds the watchdog while programs can still be started, and
/// reboots when the lease runs out. It needs only the root file system, and starts before the rest.
void guard_trial_boot(const Machine& machine);

/// Left by the guard, with the token of the trial that it gave up on.
inline fs::path deadline_note(const Machine& machine) {
  return Session::file(machine, "deadline-passed");
}

/// As the session's user, with the limits of a login. Its own children may outlive it.
Words as_user(const SessionConfig& terms, const Words& argv);

}  // namespace krepro
