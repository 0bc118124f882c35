// How a reproducer is started: as it is, or under the user's `wrap`, such as docker exec.
#pragma once

#include "base/process.hpp"
#include "nodes/agent/test.hpp"

namespace krepro {

/// A running container has neither our files nor our environment, and can be given no mount. So a
/// wrapped command prints this line for each file in turn, and reads the file from its stdin.
constexpr std::string_view kAskForFile = "krepro: send the next file";
/// And then this one, for a line with the ranks' token.
constexpr std::string_view kAskForToken = "krepro: send the token";

struct Invocation {
  Command command;
  std::vector<fs::path> carried;
};

Invocation invoke(const TestSpec& spec, const fs::path& programs, std::optional<uid_t> user);

}  // namespace krepro
