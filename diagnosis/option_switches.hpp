#pragma once

#include <optional>
#include <string>

namespace krepro {

/// The boot argument that makes a kernel act as if that config option had that value, if any does.
std::optional<std::string> argument_for(const std::string& option, const std::string& value);

}  // namespace krepro
