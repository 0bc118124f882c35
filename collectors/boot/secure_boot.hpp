#pragma once

#include "base/root.hpp"

namespace krepro {

/// A global one, without its four bytes of attributes. Nothing if it cannot be read.
std::optional<std::string> efi_variable(const Root& root, const std::string& name);

/// Whether a kernel must be signed to boot.
bool secure_boot_is_on(const Root& root);

/// Whether a PE image, gzipped or not, has a certificate table; not whether the firmware trusts it.
/// Nothing if it cannot be read, or is no PE image.
std::optional<bool> is_signed(const fs::path& image);

}  // namespace krepro
