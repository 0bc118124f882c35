// Times an NCCL AllReduce from 8 bytes to 256 MiB. NCCL chooses another algorithm for each range
// of sizes, so a release can slow one and leave the rest.
//
//   g++ -std=c++20 -O2 -pthread nccl_sweep.cpp -o nccl-sweep
//   ./nccl-sweep --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./nccl-sweep --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second

#include "nccl/nccl_test.hpp"
#include "probe/stopwatch.hpp"

namespace repro {
namespace {

void sweep(RankContext& context, Communicator& communicator, const NcclTest& test,
           std::size_t longest) {
  const Arrays checked = communicator.allocate(test.size()), whole = communicator.allocate(longest);
  communicator.connect();
  context.enter("first-collective");
  communicator.sum_and_check(checked);
  context.enter("sweep");
  std::vector<Timed> operations;
  for (const std::size_t size : sizes_from(8, longest, 8)) {
    // Every rank gets the slowest one's time, so all of them choose the same counts.
    const auto sum = [&, size](std::size_t count) {
      return std::ranges::max(context.exchange(time_of([&] {
        for (std::size_t i = 0; i < count; ++i)
          communicator.all_reduce({whole.input, whole.output, size});
        communicator.wait();
      })));
    };
    operations.push_back({size <= 32 * kKiB ? latency_of("AllReduce latency", size)
                                            : bandwidth_of("AllReduce bandwidth", size, size),
                          sum});
    sum(1);  // a new size may connect another algorithm
    if (sum(1) > test.options().common.timeout / 64) break;
  }
  const std::vector<Figure> figures = measure(operations);
  if (context.rank() == 0) record(context, figures);
}

int run(int argc, char** argv) {
  std::size_t longest = 256 * kMiB;
  NcclTest test(kProbeOptions);
  test.parse(argc, argv, "Times an NCCL AllReduce of every size.",
             {{"longest", "SIZE", "of a sum, with K, M or G (256M)",
               [&](const auto& text) { longest = parse_float_bytes(text); }}});
  Supervisor supervisor(test.options(), "nccl-sweep to " + std::to_string(longest) + " bytes", "");
  supervisor.run_batch(
      test.job("nccl-sweep", [&](RankContext& context, Communicator& communicator) {
        sweep(context, communicator, test, std::ranges::min(context.exchange(within_ram(longest))));
      }));
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
