// Registers memory, and tells a memlock limit from a fault of the kernel.
#pragma once

#include <sys/resource.h>

#include "../harness/device.hpp"
#include "../probe/probe.hpp"

namespace repro {

/// Throws NotRun if a call that locks `bytes` was refused, and the limit explains it.
inline void blame_memlock_limit(std::size_t bytes, int error_number) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const auto pinned =
      static_cast<rlim_t>(ProcFile("/proc/self/status").number("VmPin:").value_or(0) * kKiB);
  if ((error_number != ENOMEM && error_number != EPERM) || pinned + bytes <= limit.rlim_cur) return;
  throw NotRun(Outcome::error, "memlock",
               "the memlock limit is " + std::to_string(limit.rlim_cur / kKiB) +
                   " KiB; raise it (ulimit -l unlimited)");
}

inline ibv_mr* register_or_fail(RankContext& context, const Device& device,
                                std::span<char> memory) {
  constexpr unsigned kAccess =
      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  ibv_mr* region = ibv_reg_mr_iova2(device.domain(), memory.data(), memory.size(),
                                    reinterpret_cast<std::uintptr_t>(memory.data()), kAccess);
  if (region != nullptr) return region;
  const int error_number = errno;
  blame_memlock_limit(memory.size(), error_number);
  fail_with_errno(context, "ibv_reg_mr_iova2",
                  std::to_string(memory.size()) + " bytes on " + device.name(), error_number);
}

/// For the verbs that return an errno.
inline void require_verb(RankContext& context, int result, const char* call) {
  if (result != 0) fail_with_errno(context, call, "", result < 0 ? errno : result);
}

}  // namespace repro
