#include "nodes/qemu/guest_clock.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

namespace krepro {

#if defined(__x86_64__)
namespace {

struct ClockReading {
  std::chrono::steady_clock::time_point time;
  std::uint64_t ticks = 0;
};

/// Of several tries, the one that was interrupted least.
ClockReading read_both_clocks() {
  ClockReading best;
  std::uint64_t shortest = UINT64_MAX;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const std::uint64_t before = __builtin_ia32_rdtsc();
    const auto time = std::chrono::steady_clock::now();
    const std::uint64_t gap = __builtin_ia32_rdtsc() - before;
    if (gap < shortest) shortest = gap, best = {time, before};
  }
  return best;
}

}  // namespace

// Emulation gives the guest this machine's own TSC.
std::string emulated_clock_arguments() {
  static const std::string kArguments = [] {
    const ClockReading first = read_both_clocks();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const ClockReading second = read_both_clocks();
    const std::chrono::duration<double, std::milli> took = second.time - first.time;
    return fmt::format("tsc_early_khz={:.0f}",
                       static_cast<double>(second.ticks - first.ticks) / took.count());
  }();
  return kArguments;
}
#else
std::string emulated_clock_arguments() { return ""; }
#endif

}  // namespace krepro
