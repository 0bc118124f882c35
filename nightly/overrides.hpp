// The owner overrules what earlier nights concluded. Each throws Error if there is nothing to
// overrule.
#pragma once

#include "nightly/night_store.hpp"

namespace krepro {

/// Lets nights boot those releases again, or all if none is named. Returns what that frees.
std::vector<BootTarget> allow_retries(const NightStore& store,
                                      const std::vector<std::string>& releases);

/// Takes the latest slower night for the new normal, and returns its date.
std::string accept_speed(const NightStore& store);

}  // namespace krepro
