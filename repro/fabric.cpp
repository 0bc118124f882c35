// The control: runs perftest's ib_write_bw over every link between neighbours.
//
//   g++ -std=c++20 -O2 -pthread fabric.cpp -o fabric
//   ./fabric --ranks 2 --rank 0 --master ADDRESS-OF-FIRST     # on the first machine
//   ./fabric --ranks 2 --rank 1 --master ADDRESS-OF-FIRST     # on the second
//
// Its buffers can move out of CMA, so it passes on a kernel that fails NCCL's. That rules out the
// cables, the addresses and the NICs.

#include "ranks/ranked.hpp"
#include "ranks/wiring.hpp"
#include "system/program.hpp"

namespace repro {
namespace {

constexpr const char* kTool = "ib_write_bw";
constexpr std::size_t kMessage = 64 * kKiB;

bool is_listening(int port) {
  std::array<char, 8> ending{};
  std::snprintf(ending.data(), ending.size(), ":%04X", port);
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream rows(table);
    for (std::string row; std::getline(rows, row);) {
      std::string slot, local, remote, state;
      std::istringstream(row) >> slot >> local >> remote >> state;
      if (local.ends_with(ending.data()) && state == "0A") return true;
    }
  }
  return false;
}

/// From the row "BYTES ITERATIONS PEAK AVERAGE", whose rates are in MiB/s. They are zero when it
/// could not calibrate its clock, as in emulation.
double gigabits_in(const std::string& output) {
  std::istringstream rows(output);
  for (std::string row; std::getline(rows, row);) {
    std::size_t bytes = 0;
    double ignored = 0, average = 0;
    if (std::istringstream(row) >> bytes >> ignored >> ignored >> average && bytes == kMessage) {
      return average * kMiB * 8 / 1e9;
    }
  }
  throw NotRun(Outcome::error, "write", std::string(kTool) + " printed no result; see its log");
}

std::string name_of(const Link& link) {
  return "rank " + std::to_string(link.from_rank) + ' ' + link.from.device + " to rank " +
         std::to_string(link.to_rank) + ' ' + link.to.device;
}

class LinkTest {
 public:
  LinkTest(RankContext& context, const Link& link, std::size_t size)
      : context_(context), link_(link), size_(size) {}

  /// Every rank calls it, and gets the rate in Gb/s.
  double run() {
    const auto rank = static_cast<std::size_t>(context_.rank());
    context_.enter("write");
    int port = 0;
    if (rank == link_.to_rank) {
      start(link_.to, port = free_port(), {});
      while (!is_listening(port)) {
        if (tool_->status()) fail();
        read(after(20ms));
      }
    }
    port = context_.exchange(port).at(link_.to_rank);
    if (rank == link_.from_rank) start(link_.from, port, {link_.to.ip()});
    while (tool_ && !tool_->status()) read(Deadline::max());
    if (tool_ && tool_->status() != 0) fail();
    return context_.exchange(rank == link_.from_rank ? gigabits_in(output_) : 0)
        .at(link_.from_rank);
  }

 private:
  void start(const Port& port, int tcp_port, std::vector<std::string> argv) {
    constexpr std::size_t kMinMessages = 5;
    argv.insert(argv.begin(),
                {kTool, "--ib-dev=" + port.device, "--ib-port=" + std::to_string(port.number),
                 "--gid-index=" + std::to_string(port.gid_index),
                 "--port=" + std::to_string(tcp_port), "--size=" + std::to_string(kMessage),
                 "--iters=" + std::to_string(std::max(kMinMessages, size_ / kMessage)),
                 "--qp-timeout=20",  // as NCCL waits
                 "--noPeak", "--CPU-freq"});
    for (const std::string& word : argv) std::printf("%s ", word.c_str());
    std::puts("");
    tool_.emplace(argv);
  }

  void read(Deadline deadline) {
    const std::string text = tool_->read(deadline);
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
    output_ += text;
  }

  [[noreturn]] void fail() {
    context_.fail(kTool, describe_exit(tool_->status().value()),
                  name_of(link_) + ": " + last_line(output_));
  }

  RankContext& context_;
  const Link& link_;
  std::size_t size_;
  std::optional<Program> tool_;
  std::string output_;
};

/// The rate of the longest write, up to `wanted`, that ends well within the timeout.
double measure_link(RankContext& context, const Link& link, std::size_t wanted,
                    Clock::duration timeout) {
  constexpr std::size_t kFirstSize = 4 * kMiB;
  double rate = 0;
  for (std::optional size = std::min(kFirstSize, wanted); size;) {
    const auto start = Clock::now();
    rate = LinkTest(context, link, *size).run();
    const Clock::duration took = std::ranges::max(context.exchange(Clock::now() - start));
    size = next_transfer(*size, took, wanted, timeout);
  }
  return rate;
}

void test_links(RankContext& context, std::size_t size, Clock::duration timeout) {
  Program lookup({"sh", "-c", std::string("command -v ") + kTool});
  lookup.read_to_end();
  if (lookup.status() != 0) {
    throw NotRun(Outcome::unsupported, "setup", "there is no ib_write_bw; install perftest");
  }
  context.enter("wiring");
  const Wiring wiring = find_wiring(context.exchange(read_ports()));
  context.apply_pressure();
  std::ostringstream rates;
  rates.precision(3);
  double slowest = std::numeric_limits<double>::max();
  for (const Link& link : wiring.links) {
    const double rate = measure_link(context, link, size, timeout);
    rates << (&link == &wiring.links.front() ? "" : "; ") << name_of(link);
    if (rate > 0) rates << ": " << rate << " Gb/s";
    slowest = std::min(slowest, rate);
  }
  if (slowest > 0) context.trial().measured = slowest;
  context.trial().detail = rates.str();
  std::puts(context.trial().detail.c_str());
}

int run(int argc, char** argv) {
  std::size_t size = kGiB;
  RankedOptions options;
  options.common.trials = 1;
  options.parse(argc, argv, "Runs ib_write_bw between neighbours, under memory pressure.",
                {{"size", "SIZE", "most bytes to write over each link, with K, M or G (1G)",
                  [&](const auto& text) { size = parse_size(text); }}});
  Supervisor supervisor(options, "fabric of " + std::to_string(size) + " bytes", "Gb/s");
  supervisor.run_batch(
      {"fabric", [&](RankContext& context) { test_links(context, size, options.common.timeout); }});
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
