#pragma once

#include <re2/re2.h>

#include <cmath>
#include <optional>
#include <utility>

namespace krepro {

/// Tries a user's patterns on each line as it passes, since only the ends of a long output are
/// kept.
struct Watcher {
  const std::optional<RE2>& fail_pattern;
  const std::optional<RE2>& measure;

  std::optional<std::string> failure{};  ///< the first line with the failure pattern
  std::optional<double> measured{};      ///< the last
  std::string last_line{};               ///< that is not blank
  std::string unended{};

  void take(std::string_view text) {
    constexpr std::size_t kLongestLine = 65'536, kOverlap = 4'096;
    for (std::size_t end = 0; (end = text.find_first_of("\r\n")) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
      unended += text.substr(0, end);
      examine(std::exchange(unended, {}));
    }
    unended += text;
    if (unended.size() > kLongestLine)
      examine(std::exchange(unended, unended.substr(unended.size() - kOverlap)));
  }

 private:
  void examine(std::string line) {
    static const RE2 colour(R"(\x1b\[[0-9;?]*[A-Za-z])");
    if (line.find('\x1b') != std::string::npos) RE2::GlobalReplace(&line, colour, "");
    if (line.find_first_not_of(" \t") != std::string::npos) last_line = line;
    if (!failure && fail_pattern && RE2::PartialMatch(line, *fail_pattern)) failure = line;
    double number = 0;
    if (measure && RE2::PartialMatch(line, *measure, &number) && std::isfinite(number))
      measured = number;
  }
};

}  // namespace krepro
