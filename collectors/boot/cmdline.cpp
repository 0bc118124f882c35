#include "collectors/boot/cmdline.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "base/text.hpp"

namespace krepro {

KernelArgument parse_argument(std::string_view text) {
  const std::string_view bare = trim(text, "\"");
  const std::size_t equals = bare.find('=');
  KernelArgument argument{std::string(text), std::string(bare.substr(0, equals)), std::nullopt};
  std::ranges::replace(argument.name, '-', '_');
  if (equals != std::string_view::npos) argument.value = trim(bare.substr(equals + 1), "\"");
  return argument;
}

std::vector<KernelArgument> parse_cmdline(std::string_view cmdline) {
  std::vector<KernelArgument> arguments;
  for (cmdline = trim(cmdline); !cmdline.empty();) {
    std::size_t end = 0;
    for (bool quoted = false; end < cmdline.size(); ++end) {
      if (!quoted && std::isspace(static_cast<unsigned char>(cmdline[end])) != 0) break;
      if (cmdline[end] == '"') quoted = !quoted;
    }
    if (cmdline.substr(0, end) == "--") break;
    if (end > 0) arguments.push_back(parse_argument(cmdline.substr(0, end)));
    cmdline.remove_prefix(std::min(end + 1, cmdline.size()));
  }
  return arguments;
}

std::optional<std::string> last_value(std::string_view cmdline, std::string_view name) {
  std::optional<std::string> value;
  for (const KernelArgument& argument : parse_cmdline(cmdline)) {
    if (argument.name == name) value = argument.value.value_or("");
  }
  return value;
}

std::optional<bool> boolean_argument(std::string_view cmdline, std::string_view name) {
  std::optional<bool> setting;
  for (const KernelArgument& argument : parse_cmdline(cmdline)) {
    if (argument.name != name || !argument.value) continue;
    const auto starts = [&](const char* start) {
      return boost::istarts_with(*argument.value, start);
    };
    if (std::ranges::any_of(std::array{"y", "t", "e", "1", "on"}, starts)) setting = true;
    if (std::ranges::any_of(std::array{"n", "f", "d", "0", "of"}, starts)) setting = false;
  }
  return setting;
}

bool sets_alike(std::string_view arguments, std::string_view first, std::string_view second) {
  const std::vector<KernelArgument> asked = parse_cmdline(arguments);
  return !asked.empty() && std::ranges::all_of(asked, [&](const KernelArgument& each) {
    return last_value(first, each.name) == last_value(second, each.name);
  });
}

}  // namespace krepro
