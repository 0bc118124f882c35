#pragma once

#include "base/files.hpp"

namespace krepro {

/// Finds the modules called `wanted` under `tree`, with all that they depend on, and decompresses
/// them into `scratch`. Returns them in the order to load. One that is not there is taken to be
/// built in.
std::vector<fs::path> gather_modules(const fs::path& tree, const std::vector<std::string>& wanted,
                                     const fs::path& scratch);

}  // namespace krepro
