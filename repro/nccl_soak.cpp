// Keeps one NCCL communicator busy, checks its sums, and watches the GPU's clock and temperature.
// Some faults come only after many collectives on one communicator.
//
//   g++ -std=c++20 -O2 -pthread nccl_soak.cpp -o nccl-soak
//   ./nccl-soak --seconds 1800 --ranks 2 --rank 0 --master ADDRESS-OF-FIRST    # on the first
//   ./nccl-soak --seconds 1800 --ranks 2 --rank 1 --master ADDRESS-OF-FIRST    # on the second

#include "gpu/nvml.hpp"
#include "nccl/nccl_test.hpp"
#include "probe/soak_log.hpp"

namespace repro {
namespace {

constexpr std::size_t kMix = 16;

/// Mostly short sums, since it is their number that wears a communicator.
void queue_mix(Communicator& communicator, const Arrays& arrays) {
  for (std::size_t i = 1; i < kMix; ++i)
    communicator.all_reduce({arrays.input, arrays.output, std::min(arrays.bytes, 256 * i)});
  communicator.all_reduce(arrays);
}

void soak(RankContext& context, Communicator& communicator, const NcclTest& test,
          std::chrono::seconds time) {
  const Arrays arrays = communicator.allocate(test.size());
  communicator.connect();
  context.enter("first-collective");
  communicator.sum_and_check(arrays);
  context.enter("soak");
  const Sensors sensors;
  const Account account;
  const Slices slices(time, test.options().common.timeout);
  Trace rate(rate_of("collectives", 0)), clock({"GPU clock", "MHz"}),
      heat({"GPU temperature", "C", Better::lower, 0, {}, {}, 10});
  Clock::duration pause{};
  std::size_t mixes = 1;
  const auto start = Clock::now();
  for (std::size_t slice = 1; slice <= slices.count; ++slice) {
    std::size_t done = 0;
    Clock::duration busy{};
    // Each rank has to queue as many as the others, so they agree on each batch.
    for (bool is_over = false; !is_over;) {
      const Clock::duration took = std::ranges::max(context.exchange(time_of([&] {
        for (std::size_t i = 0; i < mixes; ++i) {
          pause = std::max(pause, time_of([&] {
                             queue_mix(communicator, arrays);
                             communicator.wait();
                           }));
        }
      })));
      done += mixes * kMix;
      busy += took;
      if (took < slices.length / 8) mixes *= 2;
      if (took > slices.length) mixes = (mixes + 1) / 2;
      is_over = context.exchange(Clock::now() - start).front() >= slices.length * slice;
    }
    rate.add(static_cast<double>(done) / seconds_in(busy));
    if (const auto megahertz = sensors.megahertz()) clock.add(*megahertz);
    if (const auto celsius = sensors.celsius()) heat.add(*celsius);
    communicator.sum_and_check(arrays);
  }
  for (const Trace* trace : {&clock, &heat}) record(context, trace->figures(time));
  record_soak(context, account, rate, time, pause);
}

int run(int argc, char** argv) {
  std::chrono::seconds time = 30s;
  NcclTest test(kProbeOptions);
  test.parse(argc, argv, "Keeps an NCCL communicator busy, and checks its progress and its sums.",
             {soak_time_option(time)});
  Supervisor supervisor(test.options(), "nccl-soak of " + std::to_string(time.count()) + " s", "");
  supervisor.run_batch(test.job("nccl-soak", [&](RankContext& context, Communicator& communicator) {
    soak(context, communicator, test, time);
  }));
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
