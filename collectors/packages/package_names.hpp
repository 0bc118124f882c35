// What a kernel package's name says of it, on Ubuntu and Debian.
#pragma once

#include <string>

namespace krepro {

/// One that follows the newest kernel, and so has no release in its name.
bool is_kernel_metapackage(const std::string& name);

/// "nvidia-64k" of 7.0.0-1019-nvidia-64k. Empty for what is no release.
std::string flavour_of(const std::string& release);

/// Whether it is a metapackage that follows kernels of that flavour.
bool follows_flavour(const std::string& name, const std::string& flavour);

}  // namespace krepro
