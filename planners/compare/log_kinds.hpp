// Kernel-log lines, sorted into kinds that can be counted across boots and kernels.
#pragma once

#include "collectors/kernel_log.hpp"

namespace krepro {

struct LogKind {
  std::string pattern;  ///< its line, with # for each number
  std::string example;
  bool is_splat = false;  ///< a WARNING or a BUG, which a healthy kernel never prints
};

/// Of warnings and worse, each once. A backtrace counts as its first line. `release` is the
/// kernel's own, which some lines name.
std::vector<LogKind> kinds_of(const LogLines& lines, const std::string& release);

}  // namespace krepro
