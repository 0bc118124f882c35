// Times RDMA messages from 8 bytes to 256 MiB on each rail, and checks their data.
//
//   g++ -std=c++20 -O2 -pthread sweep.cpp -o sweep -libverbs
//   ./sweep                                                  # from each port back to itself
//   ./sweep --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./sweep --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second
//
// perftest would take a second to start for each size, and gives no rates in emulation.

#include "probe/stopwatch.hpp"
#include "verbs/rail.hpp"

namespace repro {
namespace {

constexpr std::size_t kSmallest = 8, kLongestCounted = 4 * kKiB, kMiddling = 256 * kKiB;

/// As many of the sizes as the link carries well within the timeout.
std::vector<std::size_t> check_sizes(Rail& rail, std::size_t longest, Clock::duration timeout) {
  std::vector<std::size_t> checked;
  Clock::duration took{};
  for (const std::size_t size : sizes_from(kSmallest, longest, 8)) {
    if (size > kMiddling && took * (size / checked.back()) > timeout / 8) break;
    took = time_of([&] { rail.check(IBV_WR_RDMA_WRITE, size); });
    if (size <= kMiddling) rail.check(IBV_WR_SEND, size);
    checked.push_back(size);
  }
  return checked;
}

std::vector<Figure> sweep(Rail& rail, std::size_t longest, Clock::duration timeout) {
  std::vector<Timed> operations;
  const auto add = [&](ibv_wr_opcode operation, const std::string& name, std::size_t size) {
    const auto sending = [&rail, operation, size](std::size_t burst, std::size_t depth) {
      return [&rail, operation, size, burst, depth](std::size_t count) {
        return time_of([&] { rail.transfer(operation, size, burst * count, depth); });
      };
    };
    const std::string on = " on " + rail.device();
    if (size > kLongestCounted)
      return operations.push_back(
          {bandwidth_of(name + " bandwidth" + on, size, size), sending(1, QueuePair::kDepth)});
    operations.push_back({latency_of(name + " latency" + on, size), sending(1, 1)});
    // On a slow link a round would hold so few messages that its rate was only their latency.
    constexpr std::size_t kBurst = 16;
    operations.push_back(
        {rate_of(name + " message rate" + on, kBurst, size), sending(kBurst, QueuePair::kDepth)});
  };
  for (const std::size_t size : check_sizes(rail, longest, timeout)) {
    add(IBV_WR_RDMA_WRITE, "write", size);
    if (size != kSmallest && size != kMiddling) continue;
    add(IBV_WR_SEND, "send", size);
    add(IBV_WR_RDMA_READ, "read", size);
  }
  return measure(operations);
}

int run(int argc, char** argv) {
  std::size_t longest = 256 * kMiB;
  RankedOptions options{kProbeOptions};
  options.parse(argc, argv, "Times RDMA messages of every size, on each rail.",
                {{"longest", "SIZE", "of a message, with K, M or G (256M)",
                  [&](const auto& text) { longest = parse_size(text); }}},
                1);
  Supervisor supervisor(options, "sweep to " + std::to_string(longest) + " bytes", "");
  supervisor.run_batch(
      {"sweep", [&](RankContext& context) {
         longest = std::ranges::min(context.exchange(within_ram(longest)));
         for (const Link& link : find_links(context)) {
           context.enter("connect");
           Rail rail(context, link, longest);
           context.enter("sweep");
           rail.drive(true, [&] { record(context, sweep(rail, longest, options.common.timeout)); });
         }
       }});
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
