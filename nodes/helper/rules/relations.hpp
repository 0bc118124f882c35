// What packages depend on. It is pure.
#pragma once

#include <set>

#include "nodes/helper/system/dpkg.hpp"

namespace krepro {

/// Such as "nvidia-kernel-common-580 (<= 580.178.04-1)".
struct Relation {
  std::string name{}, comparison{}, version{};

  bool allows(const std::string& other_version) const;
};

/// Of a Depends field. Each is met by any one of its alternatives.
std::vector<std::vector<Relation>> parse_depends(std::string_view field);

/// False if `depends` rules out that version of that package.
bool allows_version(std::string_view depends, const std::string& name, const std::string& version);

/// Of `changing`, those that have to stay as they are `now`, and not become as they are `after`,
/// because one of `dependents` needs them, directly or through each other.
std::set<std::string> still_needed(const std::set<std::string>& changing, const Packages& now,
                                   const Packages& after, Words dependents);

}  // namespace krepro
