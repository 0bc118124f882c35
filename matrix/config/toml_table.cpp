#include "matrix/config/toml_table.hpp"

#include <fmt/format.h>

namespace krepro {
namespace {

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

std::string suggest_key(const std::string& key, const std::vector<std::string>& keys_here,
                        const std::vector<std::string>& all_keys) {
  for (const std::string& path : all_keys) {
    if (path == key) return "Move it above the first [table]";
    if (path.ends_with('.' + key)) {
      return fmt::format("Move it under [{}]", path.substr(0, path.find('.')));
    }
  }
  return suggest(key, keys_here);
}

}  // namespace

std::string TomlValue::place() const { return place_of(node_.source()); }

void TomlValue::refuse(const std::string& cause, const std::string& next_step) const {
  throw Error(cause, next_step).at(place());
}

std::string TomlValue::text() const {
  if (!node_.is_string()) refuse(fmt::format("'{}' takes text", key_), "Put it in double quotes");
  const std::string& text = node_.as_string()->get();
  if (text.find('\0') != std::string::npos)
    refuse(fmt::format("'{}' has a NUL", key_), "Remove it");
  return text;
}

std::string TomlValue::text_or_integer() const {
  return node_.is_integer() ? std::to_string(node_.as_integer()->get()) : text();
}

std::string TomlValue::command() const {
  std::vector<std::string> words;
  for (const TomlValue& item : items()) words.push_back(item.text());
  return is_list() ? shell_line(words) : std::string(trim(words.front()));
}

bool TomlValue::flag() const {
  if (!node_.is_boolean())
    refuse(fmt::format("'{}' takes true or false", key_), "Write one, with no quotes");
  return node_.as_boolean()->get();
}

std::chrono::seconds TomlValue::timeout() const {
  return std::chrono::seconds(integer(1, std::chrono::seconds(std::chrono::days(1)).count()));
}

std::int64_t TomlValue::integer(std::int64_t least, std::int64_t most) const {
  const auto value = node_.is_number() ? node_.value<std::int64_t>() : std::nullopt;
  if (value && *value >= least && *value <= most) return *value;
  refuse(fmt::format("'{}' takes a whole number from {} to {}", key_, least, most),
         "Write one, with no quotes or unit");
}

double TomlValue::number(double least, double most) const {
  const auto value = node_.is_number() ? node_.value<double>() : std::nullopt;
  if (value && *value >= least && *value <= most) return *value;
  refuse(fmt::format("'{}' takes a number from {} to {}", key_, least, most),
         "Write one, with no quotes or unit");
}

std::uint64_t TomlValue::size(std::uint64_t least, std::uint64_t most) const {
  const auto bytes = parse_size(node_.is_integer() ? std::to_string(node_.as_integer()->get())
                                                   : node_.value_or(std::string()));
  if (bytes && *bytes >= least && *bytes <= most) return *bytes;
  refuse(fmt::format("'{}' takes a size from {} to {}", key_, exact_size(least), exact_size(most)),
         R"(Write a whole number with K, M or G, such as "512M")");
}

std::vector<TomlValue> TomlValue::items() const {
  const toml::array* list = node_.as_array();
  if (list == nullptr) return {*this};
  if (list->empty()) refuse(fmt::format("'{}' is empty", key_), "Add a value, or leave it out");
  std::vector<TomlValue> values;
  for (const toml::node& item : *list) values.emplace_back(item, key_);
  return values;
}

std::size_t TomlValue::choice(const std::vector<std::string>& names) const {
  const std::string name = text();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse(fmt::format("'{}' is no choice for '{}'", name, key_), suggest(name, names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

const toml::table& TomlValue::table() const {
  if (is_table()) return *node_.as_table();
  refuse(fmt::format("'{}' is a table", key_),
         fmt::format("Write [{}], and its keys below{}", key_,
                     key_ == "nccl" ? "; its versions go under [matrix]" : ""));
}

std::vector<std::pair<std::string, TomlValue>> TomlValue::entries() const {
  std::vector<std::pair<std::string, TomlValue>> all;
  for (const auto& [key, value] : table())
    all.emplace_back(key.str(), TomlValue(value, std::string(key.str())));
  return all;
}

void TomlValue::read_table(const Readers& readers, const std::vector<std::string>& all_keys) const {
  std::vector<std::string> keys;
  for (const auto& [key, reader] : readers) keys.push_back(key);
  for (const auto& [key, value] : table()) {
    const std::string name(key.str());
    if (std::ranges::count(keys, name) > 0) continue;
    throw Error(fmt::format("unknown key '{}'{}", name, key_.empty() ? "" : " in [" + key_ + ']'),
                suggest_key(name, keys, all_keys))
        .at(place_of(key.source()));
  }
  for (const auto& [key, reader] : readers) {
    if (const toml::node* value = table().get(key)) reader(TomlValue(*value, key));
  }
}

toml::table parse_toml(std::string_view text, const std::string& name) {
  // toml++ limits the nesting of values but not of dotted keys, which it walks by recursion.
  constexpr std::ptrdiff_t kMaxDots = 4096;
  if (std::ranges::count(text, '.') > kMaxDots) {
    throw Error(fmt::format("it has over {} dots, the limit on nested keys", kMaxDots),
                "Check that it is a matrix file")
        .at(name);
  }
  try {
    return toml::parse(text, name);
  } catch (const toml::parse_error& error) {
    throw Error(std::string(error.description()),
                "Correct the TOML: it is UTF-8, with text in straight quotes")
        .at(fmt::format("{}:{}", name, error.source().begin.line));
  }
}

}  // namespace krepro
