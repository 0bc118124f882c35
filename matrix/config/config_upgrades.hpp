// The matrix file's keys for `verify`, `compare` and `nightly`. They are no part of a run's plan.
#pragma once

#include <boost/describe/class.hpp>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace krepro {

struct VerifySettings {
  std::string control, control_driver;
  std::vector<std::string> mitigations;  ///< boot arguments, besides the known regressions' own
  double confidence = 0.95;
};

struct CompareSettings {
  std::vector<std::string> accepted;
  std::optional<std::size_t> boots;
};

/// Part of the name of a regression that is not to count. Throws Error.
std::string plan_accepted(const std::string& text);

/// In local time, from midnight. It may run past the next.
struct Window {
  std::chrono::seconds opens_s{std::chrono::hours(1)}, closes_s{std::chrono::hours(5)};
};
BOOST_DESCRIBE_STRUCT(Window, (), (opens_s, closes_s))

/// "01:00-05:00". Throws Error.
Window parse_window(const std::string& text);

/// "01:00", or "01:00:30".
std::string time_of_day(std::chrono::seconds since_midnight);

struct NightlySettings {
  Window window;
  std::string notify;  ///< for sh
  std::size_t keep_nights = 30;
  bool boot_without_power_cycle = false;  ///< the owner accepts that a node may hang until morning
};
BOOST_DESCRIBE_STRUCT(NightlySettings, (), (window, notify, keep_nights, boot_without_power_cycle))

}  // namespace krepro
