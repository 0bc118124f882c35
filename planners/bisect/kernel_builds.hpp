#pragma once

#include "planners/bisect/search.hpp"

namespace krepro {

/// The copy of lab/build-kernel that is installed with this program.
fs::path kernel_builder();

/// How the fault of a build starts. Unlike the lab's other troubles, it would only happen again.
constexpr const char* kBuildFailed = "the build failed: ";

/// The lab's own, for a commit or a config.
std::string default_build_command();

/// Builds the probe's kernel, unless that command has built it before, and returns its file. The
/// user's tree is never written to. Throws NodeLost.
fs::path build_candidate(const Search& search, const Candidate& probe, const fs::path& log);

}  // namespace krepro
