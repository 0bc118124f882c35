// Kernel command lines, split as the kernel splits them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace krepro {

struct KernelArgument {
  std::string text;  ///< as written
  std::string name;  ///< with underscores for dashes, which the kernel takes to be the same
  std::optional<std::string> value;  ///< without its quotes

  /// True if `other` has this name and, where this has a value, that value.
  bool matches(const KernelArgument& other) const {
    return name == other.name && (!value || value == other.value);
  }
};

KernelArgument parse_argument(std::string_view text);

/// The kernel's arguments: those after "--" are init's, and are left out.
std::vector<KernelArgument> parse_cmdline(std::string_view cmdline);

/// Empty for a bare word, and nothing if `name` is not there.
std::optional<std::string> last_value(std::string_view cmdline, std::string_view name);

/// The last valid setting of a boolean such as kho=, by the rules of kstrtobool.
std::optional<bool> boolean_argument(std::string_view cmdline, std::string_view name);

/// True if two command lines leave each of `arguments` at the same value, or both leave it out.
/// False if there are no `arguments`.
bool sets_alike(std::string_view arguments, std::string_view first, std::string_view second);

}  // namespace krepro
