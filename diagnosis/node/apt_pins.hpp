// Which packages apt's pins keep from being upgraded.
#pragma once

#include "collectors/packages/apt_state.hpp"
#include "collectors/setup.hpp"

namespace krepro {

/// The file of a pin that keeps this package at its version, or shuts newer ones out.
std::optional<std::string> find_pin(const std::vector<AptPin>& pins, const std::string& name,
                                    const InstalledPackage& package);

/// Kernel images that pins shut out by release, such as "linux-image-7.0.0-*", with those files.
std::map<std::string, std::string> find_barred_kernels(const std::vector<AptPin>& pins);

}  // namespace krepro
