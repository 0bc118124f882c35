// Prints how fast the ballast, and then one thread touching small pages, use up memory, in MiB/s.
#include <chrono>
#include <cstdio>

#include "repro/memory/ballast.hpp"

namespace {

using repro::kMiB;

/// `fill` returns the bytes that it filled.
double rate_of(const auto& fill) {
  const auto start = std::chrono::steady_clock::now();
  const auto mebibytes = static_cast<double>(fill()) / kMiB;
  return mebibytes /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double ballast_rate(std::int64_t bytes) {
  repro::Ballast ballast;
  return rate_of([&] {
    ballast.adjust(repro::Memory::now().free - bytes);
    return ballast.bytes();
  });
}

double small_page_rate(std::int64_t bytes) {
  const repro::Mapping memory(static_cast<std::size_t>(bytes), MAP_PRIVATE);
  madvise(memory.bytes().data(), memory.bytes().size(), MADV_NOHUGEPAGE);
  return rate_of([&] {
    repro::touch(memory.bytes());
    return bytes;
  });
}

}  // namespace

int main() {
  const std::int64_t bytes = std::min(4096 * kMiB, repro::Memory::now().free / 2);
  // The best of several, in turn: in a virtual machine, the first touch of a page is the host's.
  double ballast = 0;
  double small_pages = 0;
  for (int round = 0; round < 5; ++round) {
    ballast = std::max(ballast, ballast_rate(bytes));
    small_pages = std::max(small_pages, small_page_rate(bytes));
  }
  std::printf("%.0f %.0f\n", ballast, small_pages);
}
