// How much memory the kernel could hand out, closely enough to show a small leak.
#pragma once

#include "probe.hpp"

namespace repro {

/// MemAvailable leaves out each CPU's own list of free pages, which can hold megabytes.
inline std::int64_t obtainable_bytes() {
  const ProcFile meminfo("/proc/meminfo");
  std::int64_t bytes = 0;
  for (const char* name : {"MemFree:", "Active(file):", "Inactive(file):", "KReclaimable:"})
    bytes += meminfo.number(name).value_or(0) * kKiB;
  std::ifstream zones("/proc/zoneinfo");
  for (std::string word; zones >> word;) {
    if (std::int64_t pages = 0; word == "count:" && zones >> pages)
      bytes += pages * static_cast<std::int64_t>(page_size());
  }
  return bytes;
}

inline double in_mib(std::int64_t bytes) { return static_cast<double>(bytes) / kMiB; }

/// Counts what goes missing from when it is made.
class Account {
 public:
  Figure close(std::string name) const {
    const std::int64_t least = Memory::now().total / 1024;
    std::int64_t lost = before_ - obtainable_bytes();
    // The kernel and the GPU's driver free some memory later.
    for (const Deadline end = after(2s); lost > least / 2 && Clock::now() < end;) {
      std::this_thread::sleep_for(100ms);
      lost = std::min(lost, before_ - obtainable_bytes());
    }
    return {std::move(name), "MiB", Better::lower, in_mib(std::max<std::int64_t>(lost, 0)), {}, {},
            in_mib(least)};
  }

 private:
  std::int64_t before_ = obtainable_bytes();
};

}  // namespace repro
