#include "collectors/packages/apt_state.hpp"

#include <boost/algorithm/string/predicate.hpp>

namespace krepro {
namespace {

/// Gives `take` the name and value of each field.
void for_each_field(const std::string& text, const auto& take) {
  for (const std::string_view line : split_lines(text)) {
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
      take(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
}

void read_pins(const Root& root, const fs::path& file, std::vector<AptPin>& pins) {
  const std::size_t first = pins.size();
  for_each_field(read_if_there(root / file), [&](std::string_view name, std::string_view value) {
    if (boost::iequals(name, "Package")) {
      const auto packages = split(value);
      pins.push_back({file, {packages.begin(), packages.end()}});
    }
    if (pins.size() == first) return;
    if (boost::iequals(name, "Pin")) pins.back().pin = value;
    if (boost::iequals(name, "Pin-Priority"))
      pins.back().priority = value == "never" ? -1 : parse_integer(value).value_or(0);
  });
}

}  // namespace

AptState collect_apt_state(const Root& root) {
  AptState state;
  for (const fs::path& file : root.matching("/etc/apt/preferences{,.d/*}")) {
    // apt passes over any other name.
    if (!file.has_extension() || file.extension() == ".pref") read_pins(root, file, state.pins);
  }
  std::string package;
  for_each_field(read_if_there(root / "/var/lib/dpkg/status"),
                 [&](std::string_view name, std::string_view value) {
                   if (name == "Package") package = value;
                   if (name != "Status") return;
                   const std::string_view word = value.substr(value.rfind(' ') + 1);
                   if (contains(value, "reinstreq"))
                     state.unfinished[package] = "due to be reinstalled";
                   if (word != "installed" && word != "not-installed" && word != "config-files")
                     state.unfinished[package] = word;
                 });
  return state;
}

}  // namespace krepro
