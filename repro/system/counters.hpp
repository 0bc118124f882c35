// The few kernel counters that explain a failed registration.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

namespace repro {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;
constexpr std::int64_t kGiB = 1024 * kMiB;

/// One reading of a file in /proc or /sys, most of which are made of "name value" lines.
class ProcFile {
 public:
  explicit ProcFile(const char* path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    std::array<char, 8192> block;
    for (ssize_t size = 0; (size = read(fd, block.data(), block.size())) > 0;) {
      text_.append(block.data(), static_cast<std::size_t>(size));
    }
    close(fd);
  }

  /// `name` includes its separator, as in "MemFree:" or "pgmigrate_fail ".
  std::optional<std::int64_t> number(const std::string& name) const {
    const std::size_t at = text_.find('\n' + name);
    if (at == std::string::npos) return std::nullopt;
    return std::strtoll(text_.c_str() + at + 1 + name.size(), nullptr, 10);
  }

  /// The word after `name`; empty if there is none.
  std::string word(const std::string& name) const {
    const std::size_t at = text_.find('\n' + name);
    if (at == std::string::npos) return {};
    const std::size_t start =
        std::min(text_.find_first_not_of(" \t", at + 1 + name.size()), text_.size());
    return text_.substr(start, text_.find_first_of(" \n", start) - start);
  }

  std::string first_line() const { return text_.substr(1, text_.find('\n', 1) - 1); }

 private:
  std::string text_ = "\n";
};

/// In bytes. A kernel without CMA has none to reach, so here absent counts as zero.
struct Memory {
  std::int64_t total = 0;
  std::int64_t free = 0;
  std::int64_t cma_total = 0;
  std::int64_t cma_free = 0;
  std::int64_t available = 0;

  static Memory now() {
    const ProcFile meminfo("/proc/meminfo");
    const auto bytes = [&](const char* name) { return meminfo.number(name).value_or(0) * kKiB; };
    return {bytes("MemTotal:"), bytes("MemFree:"), bytes("CmaTotal:"), bytes("CmaFree:"),
            bytes("MemAvailable:")};
  }
};

/// As reported around a failure. What the kernel does not offer stays absent.
struct Counters {
  std::optional<std::int64_t> mem_free_kib;
  std::optional<std::int64_t> cma_total_kib;
  std::optional<std::int64_t> cma_free_kib;
  std::optional<std::int64_t> pgmigrate_success;
  std::optional<std::int64_t> pgmigrate_fail;

  static Counters now() {
    const ProcFile meminfo("/proc/meminfo");
    const ProcFile vmstat("/proc/vmstat");
    return {meminfo.number("MemFree:"), meminfo.number("CmaTotal:"), meminfo.number("CmaFree:"),
            vmstat.number("pgmigrate_success "), vmstat.number("pgmigrate_fail ")};
  }
};

}  // namespace repro
