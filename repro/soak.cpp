// Keeps one queue pair busy on each rail, and checks that it makes progress and that every byte
// arrives. Some faults come only after many messages on one connection.
//
//   g++ -std=c++20 -O2 -pthread soak.cpp -o soak -libverbs
//   ./soak --seconds 600                                    # from each port back to itself
//   ./soak --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./soak --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second

#include <deque>
#include <random>

#include "probe/soak_log.hpp"
#include "verbs/rail.hpp"

namespace repro {
namespace {

constexpr std::size_t kLongestMessage = 128 * kKiB;

class Traffic {
 public:
  /// Returns the messages that it moved in a second.
  double run(Rail& rail, Clock::duration length) {
    std::size_t messages = 0;
    const auto start = Clock::now();
    do {
      longest_wait = std::max(longest_wait, time_of([&] { messages += mix(rail); }));
    } while (Clock::now() - start < length);
    return static_cast<double>(messages) / seconds_in(Clock::now() - start);
  }

  Clock::duration longest_wait{};

 private:
  /// Mostly short messages, so that counters wrap soon. Sizes are seldom round.
  std::size_t mix(Rail& rail) {
    const auto up_to = [&](std::size_t most) { return 1 + random_() % most; };
    constexpr std::size_t kBurst = 256;
    rail.check(IBV_WR_RDMA_WRITE, up_to(kLongestMessage / kBurst), kBurst);
    rail.check(IBV_WR_RDMA_WRITE, up_to(kLongestMessage));
    for (const std::size_t most : {64U, 1024U, 16384U}) rail.check(IBV_WR_SEND, up_to(most));
    return kBurst + 4;
  }

  std::minstd_rand random_;  // never seeded, so that every kernel gets the same messages
};

void soak(RankContext& context, std::chrono::seconds time, std::chrono::seconds timeout) {
  std::deque<Rail> rails;
  for (const Link& link : find_links(context)) {
    context.enter("connect");
    rails.emplace_back(context, link, kLongestMessage);
  }
  context.enter("soak");
  const Account account;
  const Slices slices(time, timeout);
  Traffic traffic;
  Trace rate(rate_of("message rate", 0));
  for (std::size_t i = 0; i < slices.count; ++i) {
    Rail& rail = rails[i % rails.size()];
    double moved = 0;
    rail.drive(i / rails.size() % 2 == 0, [&] { moved = traffic.run(rail, slices.length); });
    rate.add(std::ranges::max(context.exchange(moved)));
  }
  const Clock::duration pause = std::ranges::max(context.exchange(traffic.longest_wait));
  record_soak(context, account, rate, time, pause);
}

int run(int argc, char** argv) {
  std::chrono::seconds time = 30s;
  RankedOptions options{kProbeOptions};
  options.parse(argc, argv, "Keeps a queue pair busy, and checks its progress and its data.",
                {soak_time_option(time)}, 1);
  Supervisor supervisor(options, "soak of " + std::to_string(time.count()) + " s", "");
  supervisor.run_batch(
      {"soak", [&](RankContext& context) { soak(context, time, options.common.timeout); }});
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
