// used-memory MIB: leaves memory as a GPU job does when it exits on a GB10. MIB stay free in scraps
// too small for a huge page. All else outside CMA is free on the unmovable lists, where the
// driver's pages go. Run it as root, in a guest.
#include <vector>

#include "repro/system/channel.hpp"
#include "repro/system/counters.hpp"
#include "repro/system/mapping.hpp"

namespace repro {
namespace {

/// A pipe's pages are unmovable, and taking one turns its whole block over to that kind.
void pass_through_pipes() {
  constexpr int kPipeBytes = 4 * kMiB;
  const std::vector<char> filling(kPipeBytes);
  std::vector<Fd> pipes;
  for (Memory memory = Memory::now(); memory.free - memory.cma_free > 48 * kMiB;
       memory = Memory::now()) {
    std::array<int, 2> ends{};
    checked(pipe(ends.data()), "pipe");
    pipes.emplace_back(ends[0]);
    const Fd writer(ends[1]);
    checked(fcntl(writer.get(), F_SETPIPE_SZ, kPipeBytes), "F_SETPIPE_SZ");
    checked(static_cast<int>(write(writer.get(), filling.data(), filling.size())), "write");
  }
}

void use_memory(std::size_t scrap_bytes) {
  constexpr std::size_t kRun = kMiB;
  constexpr std::size_t kKeptOfEach = 64 * kKiB;
  const Mapping mapping((scrap_bytes / (kRun - kKeptOfEach) + 1) * kRun, MAP_PRIVATE);
  const std::span<char> memory = mapping.bytes();
  madvise(memory.data(), memory.size(), MADV_NOHUGEPAGE);
  populate(memory);
  pass_through_pipes();
  for (std::size_t at = 0; at < memory.size(); at += kRun)
    madvise(&memory[at], kRun - kKeptOfEach, MADV_DONTNEED);
  checked(daemon(0, 0), "daemon");
  pause();  // what it still holds keeps the scraps from merging
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  repro::use_memory(std::strtoul(argv[1], nullptr, 10) * repro::kMiB);
}
