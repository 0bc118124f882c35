#include "diagnosis/config_diff.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <span>

#include "base/text.hpp"

namespace krepro {
namespace {

constexpr std::string_view kPrefix = "CONFIG_";

struct Option {
  std::string value;
  bool is_core = true;  ///< it comes before the networking, the drivers and the file systems
};

using Options = std::map<std::string, Option>;

Options parse_config(std::string_view text) {
  constexpr std::string_view kUnset = " is not set";
  Options options;
  bool is_core = true;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with("CONFIG_NET=") || line == "# Device Drivers") is_core = false;
    if (line.starts_with(kPrefix) && contains(line, "="))
      options[std::string(line.substr(0, line.find('=')))] = {
          std::string(line.substr(line.find('=') + 1)), is_core};
    if (line.starts_with("# CONFIG_") && line.ends_with(kUnset))
      options[std::string(split(line).at(1))] = {"n", is_core};
  }
  return options;
}

std::string value_in(const Options& options, const std::string& name) {
  return options.contains(name) ? options.at(name).value : "";
}
bool is_off(const std::string& value) { return value.empty() || value == "n"; }

/// Whether `letters` are drawn in order from the first of `words`, starting with each one's
/// initial.
bool abbreviates(std::string_view letters, std::span<const std::string_view> words,
                 std::size_t used = 0) {
  if (letters.empty()) return used > 1;
  if (words.empty() || letters.front() != words.front().front()) return false;
  for (std::size_t taken = 1, at = 0; at != std::string_view::npos; ++taken) {
    if (abbreviates(letters.substr(taken), words.subspan(1), used + 1)) return true;
    if (taken == letters.size()) break;
    at = words.front().find(letters[taken], at + 1);
  }
  return false;
}

/// The option whose name this one's starts with, if both kernels have it built in.
std::string parent_in_both(std::string name, const Options& good, const Options& bad) {
  for (std::size_t end = 0; (end = name.rfind('_')) >= kPrefix.size();) {
    name.resize(end);
    if (value_in(good, name) == "y" && value_in(bad, name) == "y") return name;
  }
  return {};
}

void score(OptionChange& change, const Options& good, const Options& bad,
           const std::set<std::string>& clues) {
  // The build sets these, from the compiler, the architecture or the package.
  static const RE2 kAutomatic(
      R"(^CONFIG_((CC|AS|LD|GCC|CLANG|RUSTC|PAHOLE|TOOLS|HAVE|GENERIC|NEED)_|ARCH_(HAS|SUPPORTS|WANTS?|USES?|HAVE|ENABLE)_)|VERSION|BUILD_SALT)");
  static const RE2 kDefault("_(DEFAULT|ALWAYS|FORCE)(_|$)");
  if (RE2::PartialMatch(change.name, kAutomatic)) return;
  const auto add = [&](double weight, const std::string& reason) {
    change.score += weight;
    change.reasons.push_back(reason);
  };
  const bool is_built_in = change.good == "y" || change.bad == "y";
  const bool is_switch = is_off(change.good) != is_off(change.bad);
  // A module does nothing until it is loaded, and much the same once it is.
  change.score = is_built_in && is_switch ? 1.5 : change.good == "m" || change.bad == "m" ? 0.2 : 1;
  if (!change.good.empty() && !change.bad.empty()) change.score += 0.5;
  if ((bad.contains(change.name) ? bad : good).at(change.name).is_core)
    add(2, "in the core kernel");
  if (RE2::PartialMatch(change.name, kDefault) && is_switch && is_built_in)
    add(2, "changes a default");
  if (const std::string parent = parent_in_both(change.name, good, bad); !parent.empty())
    add(1.5, "both have " + parent);

  const std::string lower = boost::to_lower_copy(change.name.substr(kPrefix.size()));
  const std::vector<std::string_view> words = split(lower, "_");
  for (const std::string& clue : clues) {
    if (clue.size() < 3 ||
        (std::ranges::count(words, clue) == 0 && (clue.size() > 5 || !abbreviates(clue, words))))
      continue;
    add(3, "its name fits '" + clue + "', which also differs");
    break;
  }
}

}  // namespace

std::vector<OptionChange> rank_config_changes(std::string_view good, std::string_view bad,
                                              const std::set<std::string>& clues) {
  const Options before = parse_config(good);
  const Options after = parse_config(bad);
  Options all = before;
  all.insert(after.begin(), after.end());
  std::vector<OptionChange> changes;
  for (const auto& [name, option] : all) {
    OptionChange change{name, value_in(before, name), value_in(after, name)};
    if (change.good == change.bad || (is_off(change.good) && is_off(change.bad))) continue;
    score(change, before, after, clues);
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater<>(), &OptionChange::score);
  return changes;
}

}  // namespace krepro
