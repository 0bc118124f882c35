// The baseline for a cell's time: the least that shows the regression, with no snapshot, no agent
// and no confirmation. Ten trials each of plain and held buffers, idle and then under pressure.
#include <cstdio>

#include "repro/ballast.hpp"
#include "repro/buffer.hpp"
#include "repro/device.hpp"

namespace {

using repro::kMiB;

int count_failures(const repro::Device& device, std::deque<repro::Buffer>& buffers) {
  int failures = 0;
  for (const repro::Kind kind : {repro::Kind::plain, repro::Kind::held}) {
    for (int i = 0; i < 10; ++i) {
      char* const start = buffers.emplace_back(kind, kMiB).bytes().data();
      ibv_mr* const region =
          ibv_reg_mr_iova2(device.domain(), start, kMiB, reinterpret_cast<std::uintptr_t>(start),
                           IBV_ACCESS_LOCAL_WRITE);
      if (region == nullptr || ibv_dereg_mr(region) != 0) ++failures;
      buffers.back().end_hold();
    }
  }
  return failures;
}

}  // namespace

int main() {
  const repro::Device device("");
  std::deque<repro::Buffer> buffers;
  repro::Ballast ballast;
  const int idle = count_failures(device, buffers);
  ballast.adjust(repro::Memory::now().total * 8 / 100);
  std::printf("failures: %d idle, %d under pressure\n", idle, count_failures(device, buffers));
}
