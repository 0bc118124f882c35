// Uses up free memory without putting the machine at risk.
//
// The kernel hands out CMA pages only once they are over half of a zone's free memory, so an idle
// machine hides the bug. Ballast lowers MemFree, but is marked MADV_FREE: the kernel may drop it
// whenever it needs to, and MemAvailable hardly moves.
#pragma once

#include <algorithm>
#include <deque>
#include <fstream>
#include <thread>
#include <vector>

#include "counters.hpp"
#include "mapping.hpp"

namespace repro {

enum class Reached { nothing, cma, floor };

/// Gets pages of `unit` bytes for `memory`, then lets the kernel take them back at will.
inline void fill_lazily(std::span<char> memory, std::size_t unit) {
  // Faults scale over threads better than populate(), which is left what huge pages did not cover.
  if (unit > page_size()) touch(memory, unit);
  populate(memory);
  madvise(memory.data(), memory.size(), MADV_FREE);
}

/// The ballast's smallest step.
constexpr std::int64_t kProbe = 4 * kMiB;

/// Where the ballast got to.
struct Level {
  Reached reached = Reached::nothing;
  std::int64_t cma_margin = 0;

  /// Free memory outside CMA less that inside. It stays level while allocations come from CMA.
  static std::int64_t margin(const Memory& memory) { return memory.free - 2 * memory.cma_free; }

  /// True if `memory` is still there, and not under `floor`.
  bool holds(const Memory& memory, std::int64_t floor) const {
    if (memory.free < floor) return false;
    if (reached == Reached::cma) return margin(memory) <= cma_margin + kProbe / 2;
    return reached == Reached::floor && memory.free - floor < 2 * kProbe;
  }
};

class Ballast {
 public:
  /// Grows or shrinks until allocations come from CMA or MemFree is just above `floor`.
  Level adjust(std::int64_t floor) {
    Memory memory = Memory::now();
    for (; memory.free < floor && !pieces_.empty(); memory = Memory::now()) shrink();
    if (!level_.holds(memory, floor)) level_ = fill(memory, floor);
    return level_;
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  static constexpr std::int64_t kLongestStride = 1024 * kMiB;

  Level fill(Memory memory, std::int64_t floor) {
    bool cma_fell = false;
    // Under a cgroup limit the ballast is dropped as fast as it grows, and MemFree never falls.
    while (bytes_ < memory.total) {
      if (memory.free - floor < 2 * kProbe) return {Reached::floor};
      const std::int64_t step = cma_fell ? kProbe : stride(memory, floor);
      grow(static_cast<std::size_t>(step));
      const Memory before = std::exchange(memory, Memory::now());
      cma_fell = memory.cma_free < before.cma_free;
      // Only a small step shows where allocations come from now: a large one may drain a pool.
      if (step == kProbe && before.cma_free - memory.cma_free >= kProbe / 4) {
        return {Reached::cma, Level::margin(memory)};
      }
    }
    return {};
  }

  /// Half the way to the nearer target, so that no step can pass it.
  static std::int64_t stride(const Memory& memory, std::int64_t floor) {
    const std::int64_t half_way = (memory.free - std::max(floor, 2 * memory.cma_free)) / 2;
    return std::max(kProbe,
                    std::min({half_way, memory.total / 16, kLongestStride}) / kProbe * kProbe);
  }

  static std::size_t read_huge_page_size() {
    std::size_t size = 0;
    std::ifstream("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size") >> size;
    return std::max(size, page_size());
  }

  void grow(std::size_t size) {
    // With 64 KiB pages a huge page is 512 MiB, which only the long strides can use.
    const std::size_t unit = size >= huge_page_ ? huge_page_ : page_size();
    const std::span<char> memory = pieces_.emplace_back(size, MAP_PRIVATE, unit).bytes();
    madvise(memory.data(), size, unit == huge_page_ ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    bytes_ += static_cast<std::int64_t>(size);

    // Each CPU caches a few pages beyond what it hands out, so short steps use few threads.
    const std::size_t share = round_up(std::max<std::size_t>(size / cpus_, 2 * kProbe), unit);
    std::vector<std::jthread> threads;
    for (std::size_t at = share; at < size; at += share) {
      threads.emplace_back(fill_lazily, memory.subspan(at, std::min(share, size - at)), unit);
    }
    fill_lazily(memory.first(std::min(share, size)), unit);
  }

  void shrink() {
    bytes_ -= std::ssize(pieces_.back().bytes());
    pieces_.pop_back();
  }

  std::size_t huge_page_ = read_huge_page_size();
  std::size_t cpus_ = std::max(1U, std::thread::hardware_concurrency());
  std::deque<Mapping> pieces_;
  std::int64_t bytes_ = 0;
  Level level_;
};

}  // namespace repro
