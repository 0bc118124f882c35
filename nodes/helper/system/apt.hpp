// What apt offers, once its pins have had their say.
#pragma once

#include "nodes/helper/system/dpkg.hpp"

namespace krepro {

/// One package in the output of apt-cache policy.
struct Policy {
  std::string installed{}, candidate{};     ///< versions, or "(none)"
  std::map<std::string, int> priorities{};  ///< by version

  /// A negative pin forbids it, though apt would install it if it were asked for by number.
  bool allows(const std::string& version) const {
    return version == installed || (priorities.contains(version) && priorities.at(version) >= 0);
  }
};

/// By package.
std::map<std::string, Policy> parse_policies(std::string_view output);

/// Those that the pins allow: by priority, and then newest first.
Offers offers_from_apt(const Machine& machine, const Words& names);

/// Packages that set boot arguments, and that the next upgrade would replace.
Words upgradable_argument_packages(const Machine& machine, const Packages& packages);

/// apt-get update. Throws Error, naming the repository that fails.
void refresh_lists(const Machine& machine);

}  // namespace krepro
