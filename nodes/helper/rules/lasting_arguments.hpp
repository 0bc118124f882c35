// A cure's boot arguments, as lines of a GRUB drop-in. It is pure.
#pragma once

#include <string>

namespace krepro {

/// Lines for sh that make the CmdlineEdit `edit` to `present`, the arguments that the earlier
/// drop-ins give. Empty if those meet it already.
std::string drop_in_for(const std::string& edit, const std::string& present);

/// True if they differ at most in their order and in repeats.
bool has_same_arguments(std::string_view first, std::string_view second);

}  // namespace krepro
