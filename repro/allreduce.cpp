// Makes a new NCCL communicator while free memory is low, and sums an array across machines.
//
//   g++ -std=c++20 -O2 -pthread allreduce.cpp -o allreduce
//   ./allreduce --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./allreduce --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second
//
// NCCL registers its buffers with the NIC at a communicator's first collective, and never again.
// So each trial has a communicator of its own, and a pass needs proof that RDMA carried the data.

#include "nccl/nccl_test.hpp"

namespace repro {
namespace {

/// Of as much of `whole` as the link can carry well within the timeout.
double measure_bus_bandwidth(RankContext& context, Communicator& communicator, const Arrays& whole,
                             Clock::duration timeout) {
  constexpr std::size_t kFirstSize = 64 * kKiB;
  constexpr Clock::rep kMaxRepeats = 10;
  context.enter("bandwidth");
  Arrays part = whole;
  const auto time_sums = [&](Clock::rep count) {
    const auto start = Clock::now();
    for (Clock::rep i = 0; i < count; ++i) communicator.all_reduce(part);
    communicator.wait();
    return Clock::now() - start;
  };
  // None of these is the figure: a new size may choose another algorithm, and connect it.
  Clock::duration slowest{};
  for (std::optional size = std::min(kFirstSize, whole.bytes); size;
       size = next_transfer(part.bytes, slowest, whole.bytes, timeout)) {
    part.bytes = *size;
    slowest = std::ranges::max(context.exchange(time_sums(1)));
  }
  const auto repeats = std::clamp<Clock::rep>(timeout / 4 / (slowest + 1ns), 1, kMaxRepeats);
  return bus_bandwidth(part.bytes, context.ranks(), time_sums(repeats) / repeats);
}

int run(int argc, char** argv) {
  std::size_t bandwidth_size = 256 * kMiB;
  NcclTest test;
  test.parse(
      argc, argv, "Runs an NCCL AllReduce across machines, under memory pressure.",
      {{"bandwidth-size", "SIZE", "most bytes to time, after the checked sum; 0 for none (256M)",
        [&](const auto& text) { bandwidth_size = text == "0" ? 0 : parse_float_bytes(text); }}});

  Supervisor supervisor(test.options(),
                        "allreduce of " + std::to_string(test.size()) + " and " +
                            std::to_string(bandwidth_size) + " bytes",
                        "GB/s");
  supervisor.run_batch(test.job("allreduce", [&](RankContext& context, Communicator& communicator) {
    const Arrays summed = communicator.allocate(test.size());
    const Arrays timed = bandwidth_size > 0 ? communicator.allocate(bandwidth_size) : Arrays{};
    communicator.connect();

    context.enter("first-collective");
    communicator.sum_and_check(summed);

    if (timed.bytes == 0) return;
    context.trial().measured =
        measure_bus_bandwidth(context, communicator, timed, test.options().common.timeout);
  }));
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
