// Typed access to a TOML table. Every mistake is an Error that names the file and the line.
#pragma once

#include <toml++/toml.h>

#include <chrono>
#include <functional>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace krepro {

class TomlValue {
 public:
  TomlValue(const toml::node& node, std::string key) : node_(node), key_(std::move(key)) {}

  std::string text() const;
  std::string text_or_integer() const;
  /// For sh: text as it stands, or a list of words.
  std::string command() const;
  bool flag() const;
  std::chrono::seconds timeout() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  double number(double least, double most) const;

  /// A count of bytes, or text such as "512M".
  std::uint64_t size(std::uint64_t least, std::uint64_t most) const;

  /// True for exactly this text.
  bool is(std::string_view word) const { return node_.value<std::string>() == word; }

  bool is_text() const { return node_.is_string(); }
  bool is_list() const { return node_.is_array(); }
  bool is_table() const { return node_.is_table(); }
  bool is_empty_list() const { return is_list() && node_.as_array()->empty(); }

  /// The items of a list that is not empty. A single value counts as a list of one.
  std::vector<TomlValue> items() const;

  /// What `read` makes of each item, with no repeats, so that nothing is run or counted twice.
  template <typename Read>
  auto set_of(const Read& read) const {
    std::vector<std::invoke_result_t<Read, TomlValue>> values;
    for (const TomlValue& item : items()) add_once(values, read(item));
    return values;
  }

  /// Of a table whose keys are the user's to choose.
  std::vector<std::pair<std::string, TomlValue>> entries() const;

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
  const toml::table& table() const;

  const toml::node& node_;
  std::string key_;
};

/// `name` is what errors call the file.
toml::table parse_toml(std::string_view text, const std::string& name);

}  // namespace krepro
