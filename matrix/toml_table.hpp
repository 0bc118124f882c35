// Typed access to a TOML table. Every mistake is an Error that names the file and the line.
#pragma once

#include <toml++/toml.h>

#include <functional>

#include "base/error.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace krepro {

class TomlValue {
 public:
  TomlValue(const toml::node& node, std::string key) : node_(node), key_(std::move(key)) {}

  std::string text() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  double number(double least, double most) const;

  /// A count of bytes, or text such as "512M".
  std::uint64_t size(std::uint64_t least, std::uint64_t most) const;

  /// True for exactly this text.
  bool is(std::string_view word) const { return node_.value<std::string>() == word; }

  /// The items of a list that is not empty. A single value counts as a list of one.
  std::vector<TomlValue> items() const;

  /// The index of this text among `names`.
  std::size_t choice(const std::vector<std::string>& names) const;
  template <DescribedEnum Enum>
  Enum choice() const {
    return static_cast<Enum>(choice(names_of<Enum>()));
  }

  using Readers = std::vector<std::pair<std::string, std::function<void(const TomlValue&)>>>;

  /// Hands each key of this table to its reader, in the readers' order, and refuses any other key.
  /// `all_keys`, written as "table.key", lets it say where a misplaced key belongs.
  void read_table(const Readers& readers, const std::vector<std::string>& all_keys = {}) const;

  /// Runs `check`, and says any Error of its as being about this value.
  template <typename Check>
  auto here(const Check& check) const {
    try {
      return check();
    } catch (const Error& error) {
      throw error.at(place());
    }
  }

  [[noreturn]] void refuse(const std::string& cause, const std::string& next_step) const;

 private:
  std::string place() const;

  const toml::node& node_;
  std::string key_;
};

/// `name` is what errors call the file.
toml::table parse_toml(std::string_view text, const std::string& name);

}  // namespace krepro
