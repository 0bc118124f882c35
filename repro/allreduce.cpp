// Makes a new NCCL communicator while free memory is low, and sums an array across machines.
//
//   g++ -std=c++20 -O2 -pthread allreduce.cpp -o allreduce
//   ./allreduce --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./allreduce --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second
//
// NCCL registers its buffers with the NIC at a communicator's first collective, and never again.
// So each trial has a communicator of its own, and a pass needs proof that RDMA carried the data.

#include "nccl_test.hpp"

namespace repro {
namespace {

double measure_bus_bandwidth(Turn& turn, Communicator& communicator, const Arrays& arrays,
                             Clock::duration timeout) {
  constexpr Clock::rep kMostRepeats = 10;
  turn.enter("bandwidth");
  auto start = Clock::now();
  communicator.all_reduce(arrays);  // a new size may choose another algorithm, and connect it
  communicator.wait();
  // Fewer on a link so slow that they would outlast the timeout, and pass for a hang.
  const Clock::rep fitting = timeout / 4 / (Clock::now() - start + 1ns);
  const Clock::rep repeats =
      std::ranges::min(turn.exchange(std::clamp<Clock::rep>(fitting, 1, kMostRepeats)));
  start = Clock::now();
  for (Clock::rep i = 0; i < repeats; ++i) communicator.all_reduce(arrays);
  communicator.wait();
  return bus_bandwidth(arrays.bytes, turn.ranks(), (Clock::now() - start) / repeats);
}

int run(int argc, char** argv) {
  std::size_t bandwidth_size = 256 * kMiB;
  NcclTest test;
  test.parse(
      argc, argv, "Runs an NCCL AllReduce across machines, under memory pressure.",
      {{"bandwidth-size", "SIZE", "bytes to time, after the checked sum; 0 for none (256M)",
        [&](const auto& text) { bandwidth_size = text == "0" ? 0 : parse_float_bytes(text); }}});

  Supervisor supervisor(test.options(),
                        "allreduce of " + std::to_string(test.size()) + " and " +
                            std::to_string(bandwidth_size) + " bytes",
                        "GB/s");
  supervisor.run_batch(test.job("allreduce", [&](Turn& turn, Communicator& communicator) {
    const Arrays summed = communicator.allocate(test.size());
    const Arrays timed = bandwidth_size > 0 ? communicator.allocate(bandwidth_size) : Arrays{};
    communicator.connect();

    turn.enter("first-collective");
    communicator.refill(summed);
    communicator.all_reduce(summed);
    communicator.verify(summed);

    if (timed.bytes == 0) return;
    turn.trial().measured =
        measure_bus_bandwidth(turn, communicator, timed, test.options().common.timeout);
  }));
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
