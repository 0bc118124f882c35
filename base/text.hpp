#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace krepro {

/// The pieces between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r\n");

inline std::vector<std::string_view> split_lines(std::string_view text) {
  return split(text, "\r\n");
}

std::string_view trim(std::string_view text, std::string_view unwanted = " \t\r\n");

/// Empty if there is none.
std::string last_line(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The whole of `text` as a number.
template <typename Integer = std::int64_t>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

/// "4096", "512K", "1M", "2 GiB". Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Rounded for a table: "0", "252M", "9.3G".
std::string brief_size(std::uint64_t bytes);

/// Exact, in the largest unit that divides it: "1M", "1536K", "100".
std::string exact_size(std::uint64_t bytes);

/// To three figures, or whole: "23.4 MB/s", "1960 MB/s".
std::string show_amount(double value, std::string_view unit);

/// "1 boot", "2 boots".
std::string count_of(std::size_t count, std::string_view noun);

/// The one of `valid` that `wrong` is most likely a slip for, if any is near.
std::optional<std::string> nearest(std::string_view wrong, const std::vector<std::string>& valid);

/// The next step after a wrong name: the nearest of `valid` if one is near, and otherwise all.
std::string suggest(std::string_view wrong, const std::vector<std::string>& valid);

/// `argv` as one line that a POSIX shell splits back into the same words.
std::string shell_line(const std::vector<std::string>& argv);

/// One line with no control characters, so that a node's text cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace krepro
