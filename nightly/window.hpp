#pragma once

#include "matrix/config/config_upgrades.hpp"
#include "matrix/plan/plan.hpp"

namespace krepro {

using Instant = std::chrono::sys_seconds;

inline Instant wall_clock() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

/// When the window that is open at `now` closes, by the local clock. Nothing if none is open.
std::optional<Instant> closing_time(const Window& window, Instant now);

std::chrono::seconds length_of(const Window& window);

/// How long before the window closes its work stops, so that even a failed trial is home by then.
std::chrono::seconds time_to_come_home(const Plan& plan);

}  // namespace krepro
