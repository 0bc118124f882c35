#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace krepro {

/// Something that the user can put right. It names the cause and the next step.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, const std::string& next_step)
      : std::runtime_error(cause + ". " + next_step + '.') {}

  /// The same error, said of a place such as "matrix.toml:7".
  Error at(const std::string& place) const { return Error(place + ": " + what()); }

  /// One that another process has worded already.
  static Error relayed(const std::string& message) { return Error(message); }

 private:
  explicit Error(const std::string& message) : std::runtime_error(message) {}
};

[[noreturn]] inline void throw_errno(const std::string& what, int error_number = errno) {
  throw std::system_error(error_number, std::generic_category(), what);
}

}  // namespace krepro
