#include "reports/bundle/config_document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/text.hpp"

namespace krepro {
namespace {

/// An option says that the next word is a secret only while the two are in one text.
void join_commands(Json& json) {
  for (auto& [key, value] : json.items()) {
    const bool is_command = key == "command" || key == "wrap" || key == "before" || key == "after";
    if (is_command && value.is_array() && std::ranges::all_of(value, &Json::is_string)) {
      value = shell_line(value.get<std::vector<std::string>>());
    } else if (value.is_structured()) {
      join_commands(value);
    }
  }
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : dump_json(key);
}

/// TOML reads JSON's strings, numbers and booleans as they are.
std::string toml_value(const Json& json) {
  if (!json.is_structured()) return dump_json(json);
  std::vector<std::string> parts;
  for (const auto& [key, value] : json.items())
    parts.push_back((json.is_object() ? toml_key(key) + " = " : "") + toml_value(value));
  const std::string inside = fmt::format("{}", fmt::join(parts, ", "));
  return json.is_object() ? "{ " + inside + " }" : '[' + inside + ']';
}

std::string toml_line(const std::string& key, const Json& value) {
  return toml_key(key) + " = " + toml_value(value) + '\n';
}

std::string toml_section(const std::string& heading, const Json& table) {
  std::string text = '\n' + heading + '\n';
  for (const auto& [key, value] : table.items()) text += toml_line(key, value);
  return text;
}

}  // namespace

std::optional<Json> config_as_json(std::string_view toml) {
  std::ostringstream text;
  try {
    const toml::table table = toml::parse(toml);
    text << toml::json_formatter(table);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
  Json config = parse_json(text.str());
  join_commands(config);
  return std::make_optional<Json>(std::move(config));
}

std::string config_as_toml(const Json& config) {
  std::string top, sections;
  for (const auto& [key, value] : config.items()) {
    if (value.is_object()) {
      sections += toml_section('[' + toml_key(key) + ']', value);
    } else if (value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_object)) {
      for (const Json& table : value) sections += toml_section("[[" + toml_key(key) + "]]", table);
    } else {
      top += toml_line(key, value);
    }
  }
  return top + sections;
}

}  // namespace krepro
