#pragma once

#include <string_view>

namespace krepro {

/// In the order of deb-version(7), which `dpkg --compare-versions` has.
bool is_older_version(std::string_view one, std::string_view other);

}  // namespace krepro
