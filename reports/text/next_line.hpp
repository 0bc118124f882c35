// The line that ends a command's output. Every one is made here, from words, so that it runs as
// pasted.
#pragma once

#include "base/process.hpp"
#include "base/text.hpp"

namespace krepro {

/// Each of `commands` is an argv, and runs if the one before it succeeds.
inline std::string next_line(const std::vector<std::vector<std::string>>& commands,
                             const std::string& remark = "") {
  std::string line;
  for (const std::vector<std::string>& argv : commands)
    line += (line.empty() ? "" : " && ") + shell_line(argv);
  return "Next: " + printable(remark.empty() ? line : line + "   # " + remark) + '\n';
}

}  // namespace krepro
