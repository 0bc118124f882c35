// One night, from its window opening to its report. The controller may reboot at any step, so all
// that it knows is in the night's record, and each process takes up where the last left off.
#pragma once

#include "nightly/night.hpp"
#include "nightly/window.hpp"
#include "nodes/ssh/fleet.hpp"

namespace krepro {

struct NightOutcome {
  std::optional<Night>
      night{};  ///< none if its record could not be read, and the nodes were only sent home
  std::optional<ControllerMustReboot>
      reboot{};  ///< for the caller to do, after which it goes on by itself
};

NightOutcome begin_night(const Schedule& schedule, Instant closes);

/// After the controller's own reboot, in the middle of a run of that night.
NightOutcome carry_night_on(const std::string& id);

/// The same, for the run with this id, of a night or not, when its journal cannot be read.
NightOutcome go_home_without_journal(const std::string& run);

}  // namespace krepro
