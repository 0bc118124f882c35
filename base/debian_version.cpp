#include "base/debian_version.hpp"

#include <array>
#include <cctype>
#include <compare>
#include <utility>

namespace krepro {
namespace {

/// A tilde, then the end or a digit, then letters, then the rest.
int weight_of(std::string_view rest) {
  const auto letter = static_cast<unsigned char>(rest.empty() ? '0' : rest.front());
  if (letter == '~') return -1;
  return std::isdigit(letter) != 0 ? 0 : std::isalpha(letter) != 0 ? letter : letter + 256;
}

/// By its length first, so that it may be of any size.
std::pair<std::size_t, std::string_view> take_number(std::string_view& rest) {
  while (rest.starts_with('0')) rest.remove_prefix(1);
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  rest.remove_prefix(digits.size());
  return {digits.size(), digits};
}

std::strong_ordering compare_part(std::string_view one, std::string_view other) {
  while (!one.empty() || !other.empty()) {
    if (weight_of(one) != weight_of(other)) return weight_of(one) <=> weight_of(other);
    if (weight_of(one) != 0) {
      one.remove_prefix(1);
      other.remove_prefix(1);
    } else if (const auto order = take_number(one) <=> take_number(other); std::is_neq(order)) {
      return order;
    }
  }
  return std::strong_ordering::equal;
}

/// Its epoch, upstream version and revision.
std::array<std::string_view, 3> parts_of(std::string_view version) {
  const std::string_view epoch = version.substr(0, version.find(':') + 1);
  version.remove_prefix(epoch.size());
  const std::size_t dash = version.rfind('-');
  return {epoch.substr(0, epoch.size() - 1), version.substr(0, dash),
          dash == std::string_view::npos ? "" : version.substr(dash + 1)};
}

}  // namespace

bool is_older_version(std::string_view one, std::string_view other) {
  for (std::size_t part = 0; part < 3; ++part) {
    if (const auto order = compare_part(parts_of(one).at(part), parts_of(other).at(part));
        std::is_neq(order))
      return std::is_lt(order);
  }
  return false;
}

}  // namespace krepro
