// The few ways in which the helper touches the machine.
#pragma once

#include "base/process.hpp"
#include "base/root.hpp"

namespace krepro {

using Words = std::vector<std::string>;

/// In the C locale, asking no questions.
Finished try_tool(const Words& argv);

/// Its stdout. Throws std::runtime_error, with its last words, unless it succeeds.
std::string run_tool(const Words& argv);

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// After a power cut, `target` is either as it was or a whole copy.
void copy_durably(const fs::path& source, const fs::path& target);

/// GRUB does not replay a file system's journal, so after a crash it may not see what sync() saved.
void make_visible_to_grub();

/// The value of a boot argument of the running kernel; empty if it has none.
std::string boot_argument(const Root& root, const std::string& name);

}  // namespace krepro
