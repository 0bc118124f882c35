// The line that ends a command's output. Every one is made here, from words, so that it runs as
// pasted.
#pragma once

#include "base/process.hpp"
#include "base/text.hpp"

namespace krepro {

/// As the user's shell finds this very program: by name if it is the one on PATH.
inline std::string own_name() {
  std::error_code ignored;
  const fs::path self = fs::read_symlink("/proc/self/exe", ignored);
  const bool is_on_path = fs::equivalent(find_program("krepro").value_or(""), self, ignored);
  // The file has another name once an upgrade has replaced it.
  return is_on_path || self.filename() != "krepro" ? "krepro" : self.string();
}

/// Each of `commands` is an argv, and runs if the one before it succeeds.
inline std::string next_line(const std::vector<std::vector<std::string>>& commands,
                             const std::string& remark = "") {
  std::string line;
  for (const std::vector<std::string>& argv : commands)
    line += (line.empty() ? "" : " && ") + shell_line(argv);
  return "Next: " + printable(remark.empty() ? line : line + "   # " + remark) + '\n';
}

}  // namespace krepro
