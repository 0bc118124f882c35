#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <numeric>

namespace krepro {
namespace {

constexpr std::array<std::string_view, 5> kUnits = {"", "K", "M", "G", "T"};

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

/// It drives a terminal, breaks a line, reorders the text around it, or hides text.
bool is_control(std::uint32_t letter) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 9> kRanges = {{{0, 0x1f},
                                                                               {0x7f, 0x9f},
                                                                               {0x61c, 0x61c},
                                                                               {0x200b, 0x200b},
                                                                               {0x200e, 0x200f},
                                                                               {0x2028, 0x202e},
                                                                               {0x2060, 0x206f},
                                                                               {0xfeff, 0xfeff},
                                                                               {0xe0000, 0xe007f}}};
  if (letter >= ' ' && letter < 0x7f) return false;
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return letter >= range.first && letter <= range.second; });
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string_view trim(std::string_view text, std::string_view unwanted) {
  const std::size_t start = text.find_first_not_of(unwanted);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(unwanted) + 1 - start);
}

std::string last_line(std::string_view text) {
  text = trim(text);
  return std::string(text.substr(text.rfind('\n') + 1));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_integer<std::uint64_t>(text.substr(0, digits));
  const std::string unit = boost::to_upper_copy(std::string(trim(text.substr(digits))));
  for (std::size_t i = 0; number && i < kUnits.size(); ++i) {
    const std::string letter(kUnits[i]);
    if (unit != letter && unit != letter + "B" && unit != letter + "IB") continue;
    if (*number <= UINT64_MAX >> (10 * i)) return *number << (10 * i);
  }
  return std::nullopt;
}

std::string brief_size(std::uint64_t bytes) {
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  const bool tenths = value < 10 && value != std::floor(value);
  return fmt::format("{:.{}f}{}", value, tenths ? 1 : 0, kUnits[unit]);
}

std::string exact_size(std::uint64_t bytes) {
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{}{}", bytes, kUnits[unit]);
}

std::string show_amount(double value, std::string_view unit) {
  return std::string(trim(value > -1000 && value < 1000 ? fmt::format("{:.3g} {}", value, unit)
                                                        : fmt::format("{:.0f} {}", value, unit)));
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string> nearest(std::string_view wrong, const std::vector<std::string>& valid) {
  constexpr std::size_t kLongestCompared = 512;
  const std::string typed = boost::to_lower_copy(std::string(wrong.substr(0, kLongestCompared)));
  const auto distance = [&](const std::string& name) {
    return edit_distance(typed, boost::to_lower_copy(name));
  };
  const auto best = std::ranges::min_element(valid, {}, distance);
  const std::size_t most_slips = std::clamp<std::size_t>(typed.size() / 2, 2, 5);
  if (best == valid.end() || distance(*best) > most_slips) return std::nullopt;
  return *best;
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& valid) {
  const auto near = nearest(wrong, valid);
  return near ? fmt::format("The nearest valid name is '{}'", *near)
              : fmt::format("Use one of: {}", fmt::join(valid, ", "));
}

std::string shell_line(const std::vector<std::string>& argv) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  std::string line;
  for (const std::string& word : argv) {
    const bool plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    if (!line.empty()) line += ' ';
    line += plain ? word : '\'' + boost::replace_all_copy(word, "'", R"('\'')") + '\'';
  }
  return line;
}

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string line;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* start = at;
    const utf::code_point letter = utf::utf_traits<char>::decode(at, end);
    if (letter == utf::illegal || letter == utf::incomplete) {
      line += '?';  // to a terminal that is not in UTF-8, a lone 0x9b is a control
      at = start + 1;
    } else if (is_control(letter)) {
      line += ' ';
    } else {
      line.append(start, at);
    }
  }
  return line;
}

}  // namespace krepro
