#include "nightly/window.hpp"

#include <fmt/chrono.h>

namespace krepro {

using namespace std::chrono_literals;

std::optional<Instant> closing_time(const Window& window, Instant now) {
  const std::tm today = fmt::localtime(std::chrono::system_clock::to_time_t(now));
  // By mktime, since a day is not 24 hours long when the clocks change.
  const auto at = [&](int days_on, std::chrono::seconds time) {
    const std::chrono::hh_mm_ss clock(time);
    std::tm then = today;
    then.tm_mday += days_on;
    then.tm_hour = static_cast<int>(clock.hours().count());
    then.tm_min = static_cast<int>(clock.minutes().count());
    then.tm_sec = static_cast<int>(clock.seconds().count());
    then.tm_isdst = -1;
    return Instant(std::chrono::seconds(std::mktime(&then)));
  };
  for (const int day : {0, -1}) {
    const Instant closes = at(day + (window.closes_s < window.opens_s ? 1 : 0), window.closes_s);
    if (at(day, window.opens_s) <= now && now < closes) return closes;
  }
  return std::nullopt;
}

std::chrono::seconds length_of(const Window& window) {
  return (window.closes_s - window.opens_s + 24h) % 24h;
}

std::chrono::seconds time_to_come_home(const Plan& plan) {
  return plan.backend().time_to_come_home(plan);
}

}  // namespace krepro
