// The opt-in second kind of pressure: CUDA memory that the kernel cannot take back, as a loaded
// model holds it. Exhausting memory this way can hang a Spark, and no cgroup limits it, so it keeps
// to the margins that owners have found to work. None of them is proven safe.
#pragma once

#include <algorithm>

#include "../gpu/cuda.hpp"
#include "../system/counters.hpp"

namespace repro {

constexpr std::int64_t kMaxCommitted = 100 * kGiB;
constexpr std::int64_t kLongestCommit = kGiB;
constexpr std::int64_t kShortestCommit = 64 * kMiB;
constexpr std::int64_t kStopMargin = 8 * kGiB;
constexpr std::int64_t kReleaseMargin = 4 * kGiB;
constexpr double kMaxStallPercent = 10;

/// What the driver could still get. It cannot use CMA, which MemAvailable counts.
inline std::int64_t headroom(const Memory& memory) { return memory.available - memory.cma_free; }

/// The next step, or zero to stop.
inline std::int64_t next_commit(const Memory& memory, std::int64_t committed, std::int64_t floor) {
  const std::int64_t step = std::min({kLongestCommit, kMaxCommitted - committed,
                                      headroom(memory) - kStopMargin, memory.free - floor});
  return std::max<std::int64_t>(0, step / kShortestCommit * kShortestCommit);
}

/// `stall_percent` is the share of the last ten seconds in which every task waited for memory.
inline bool must_release(const Memory& memory, double stall_percent) {
  return headroom(memory) < kReleaseMargin || stall_percent > kMaxStallPercent;
}

inline bool must_release_now() {
  const std::string stalls = ProcFile("/proc/pressure/memory").word("full avg10=");
  return must_release(Memory::now(), std::strtod(stalls.c_str(), nullptr));
}

/// Holds all that the margins allow until this process ends, and returns how much. Throws NotRun.
inline std::int64_t commit_cuda_memory(std::int64_t floor) {
  const Cuda& cuda = Cuda::get();
  int integrated = 0;
  cuda.require(cuda.cudaDeviceGetAttribute(&integrated, Cuda::kAttributeIntegrated, 0), "pressure",
               "cudaDeviceGetAttribute");
  if (integrated == 0) {
    throw NotRun(Outcome::error, "pressure", "this GPU has memory of its own; use the ballast");
  }
  std::int64_t committed = 0;
  while (const std::int64_t step = next_commit(Memory::now(), committed, floor)) {
    if (must_release_now()) throw NotRun(Outcome::error, "pressure", "memory is stalling");
    const std::string held = " with " + std::to_string(committed / kMiB) + " MiB held";
    const auto size = static_cast<std::size_t>(step);
    void* piece = nullptr;
    cuda.require(cuda.cudaMalloc(&piece, size), "pressure", "cudaMalloc" + held);
    cuda.require(cuda.cudaMemsetAsync(piece, 1, size, nullptr), "pressure",
                 "cudaMemsetAsync" + held);
    cuda.require(cuda.cudaStreamSynchronize(nullptr), "pressure", "cudaStreamSynchronize" + held);
    committed += step;
  }
  if (committed > 0) return committed;
  throw NotRun(Outcome::error, "pressure",
               "no CUDA memory can be held and leave 8 GiB and the floor free; stop other "
               "workloads, and write 3 to /proc/sys/vm/drop_caches. Drivers from 590 keep freed "
               "memory until then, unless loaded with NVreg_EnableSystemMemoryPools=0");
}

}  // namespace repro
