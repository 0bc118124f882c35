// The names of described enums, as users and JSON see them: with dashes for underscores.
#pragma once

#include <algorithm>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

/// For more than the 52 enumerators that Boost.Describe takes.
#define KREPRO_DEFINE_LONG_ENUM(Enum, ...) \
  enum class Enum { __VA_ARGS__ };         \
  constexpr std::string_view enumerators_of(Enum) { return #__VA_ARGS__; }

namespace krepro {

template <typename Enum>
concept LongEnum = requires(Enum value) {
  enumerators_of(value);
};

template <typename Enum>
concept DescribedEnum = boost::describe::has_describe_enumerators<Enum>::value || LongEnum<Enum>;

/// In order of value: described enums count up from zero.
template <DescribedEnum Enum>
const std::vector<std::string>& names_of() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    const auto add = [&](std::string_view name) {
      std::ranges::replace(all.emplace_back(name), '_', '-');
    };
    if constexpr (LongEnum<Enum>) {
      std::ranges::for_each(split(enumerators_of(Enum{}), ", "), add);
    } else {
      boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
          [&](auto each) { add(each.name); });
    }
    return all;
  }();
  return names;
}

template <DescribedEnum Enum>
const std::string& name_of(Enum value) {
  return names_of<Enum>().at(static_cast<std::size_t>(value));
}

template <DescribedEnum Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto& names = names_of<Enum>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace krepro
