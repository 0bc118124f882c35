// What a trial can come to, and what each outcome means for the exit code.
#pragma once

#include <chrono>
#include <cstring>
#include <stdexcept>

#include "pressure.hpp"

namespace repro {

/// Only pass and fail are evidence. An error is a fault of the set-up; unsupported is by design.
enum class Outcome { pass, fail, error, unsupported };

/// As `git bisect run` reads them.
constexpr int kExitPass = 0;
constexpr int kExitFail = 1;
constexpr int kExitCouldNotRun = 125;

struct Trial {
  Outcome outcome = Outcome::pass;
  std::string stage{};
  std::string call{};
  int error_number = 0;
  std::string error{};  ///< the symbolic name, such as ENOMEM
  std::string detail{};
  std::chrono::microseconds latency{};
  std::optional<PressureState> pressure{};
  std::optional<Counters> before{};
  std::optional<Counters> after{};
};

/// Thrown to end a trial before it has a result.
struct NotRun : std::runtime_error {
  NotRun(Outcome why, std::string where, const std::string& detail)
      : std::runtime_error(detail), outcome(why), stage(std::move(where)) {}
  Outcome outcome;
  std::string stage;
};

inline std::string errno_name(int error_number) {
  const char* name = strerrorname_np(error_number);
  return name != nullptr ? name : "errno " + std::to_string(error_number);
}

inline std::string errno_text(const std::string& call, int error_number = errno) {
  return call + ": " + std::generic_category().message(error_number);
}

/// Runs `body`, which returns a Trial, and turns whatever stops it into one.
inline Trial attempt(const auto& body) {
  try {
    return body();
  } catch (const NotRun& stop) {
    return {.outcome = stop.outcome, .stage = stop.stage, .detail = stop.what()};
  } catch (const std::exception& error) {
    return {.outcome = Outcome::error, .stage = "setup", .detail = error.what()};
  }
}

/// Records the pressure, and withdraws a pass that it does not back. A failure stands regardless.
inline void confirm_pressure(Trial& trial, const Pressure& pressure, const PressureState& state) {
  trial.pressure = state;
  std::string doubt = pressure.doubt(state);
  if (trial.outcome != Outcome::pass || doubt.empty()) return;
  trial.outcome = Outcome::error;
  trial.stage = "pressure";
  trial.call.clear();
  trial.detail = std::move(doubt);
}

}  // namespace repro
