#pragma once

#include "matrix/search_plan.hpp"

namespace krepro {

/// The lab's own, for a commit or a config.
std::string default_build_command();

/// Builds the probe's kernel, unless that command has built it before, and returns its file. The
/// user's tree is never written to. Throws NodeLost.
fs::path build_kernel(const Search& search, const Probe& probe, const fs::path& log);

}  // namespace krepro
