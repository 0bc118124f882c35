// A program that dies usually says why in its last lines, in words too common to search a log for.
#pragma once

#include <array>
#include <optional>

#include "diagnosis/findings/placed_finding.hpp"
#include "diagnosis/logs/bystanders.hpp"

namespace krepro {

class LastWords {
 public:
  /// A rule knows this line.
  void excuse(std::size_t line);
  /// This line shows the job at work, so those before did not stop it.
  void take_progress(std::size_t line) { last_progress_ = line; }

  /// An unknown error, if one of the last lines reads as a failure. `ending` is the end of the log,
  /// up to the line break after line number `last_line`.
  std::optional<PlacedFinding> failure(std::string_view ending, std::size_t last_line,
                                       const Bystanders& bystanders) const;

 private:
  std::array<std::size_t, 10> excused_{};  ///< one for each line that is judged
  std::size_t last_progress_ = 0;
};

}  // namespace krepro
