// What a trial can come to, and what each outcome means for the exit code.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <system_error>

namespace repro {

/// An error is a fault of the set-up, and unsupported is by design. The rest are evidence.
enum class Outcome { pass, fail, error, unsupported, hang, crash };

inline bool is_failure(Outcome outcome) {
  return outcome == Outcome::fail || outcome == Outcome::hang || outcome == Outcome::crash;
}

/// As `git bisect run` reads them.
constexpr int kExitPass = 0;
constexpr int kExitFail = 1;
constexpr int kExitCouldNotRun = 125;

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

/// For a system call whose failure is a fault of the set-up.
inline int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace repro
