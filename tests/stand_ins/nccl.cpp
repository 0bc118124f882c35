// A stand-in for libnccl. Like the real one it connects at the first collective, registers pinned
// buffers through real verbs, and logs in NCCL's formats. A copy with five digits appended reports
// them as its version.
#include "repro/gpu/nccl.hpp"

#include <fstream>

#include "repro/ranks/peers.hpp"
#include "repro/ranks/ports.hpp"
#include "verbs_ring.hpp"

extern "C" int ncclGetVersion(int* version);

namespace stand_in {
namespace {

using namespace std::chrono_literals;

constexpr int kSystemError = 2;
constexpr int kInProgress = 7;

void log(const std::string& line) {
  static std::FILE* const file =
      std::fopen(variable("NCCL_DEBUG_FILE", "/dev/stdout").c_str(), "w");
  if (variable("NCCL_DEBUG") == "INFO")
    std::fprintf(file, "guest:%d:%d [0] %s\n", getpid(), gettid(), line.c_str());
  std::fflush(file);
}

int result_of(const auto& action) {
  try {
    action();
    return 0;
  } catch (const std::exception& error) {
    log(std::string("misc/ibvwrap.cc:212 (stand_in) NCCL WARN ") + error.what());
    return kSystemError;
  }
}

class Communicator {
 public:
  explicit Communicator(const repro::Place& place)
      : place_(place), peers_(std::in_place, place, "stand-in", 1min) {
    if (variable("NCCL_TOPO_DUMP_FILE_RANK", "0") == std::to_string(place.rank)) {
      std::ofstream(variable("NCCL_TOPO_DUMP_FILE")) << "<system version=\"1\"></system>\n";
    }
    if (has("hang-in-init")) pause();
    if (has("full") || has("discrete-and-full")) throw Warning("Cuda failure 2 'out of memory'");
  }

  int async_error = 0;

  void connect() {
    if (std::exchange(connected_, true)) return;
    misbehave();
    // "claims-ib" logs IB, and uses sockets all the same.
    const bool claims_ib =
        variable("NCCL_NET") == "IB" && !has("sockets") && variable("NCCL_IB_DISABLE") != "1";
    log("NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/" +
        std::string(claims_ib ? "IB/0" : "Socket/0"));
    if (claims_ib && !has("claims-ib")) ring_.emplace();
    const auto endpoints =
        exchange(ring_ ? std::array{ring_->to_next.endpoint(), ring_->from_previous.endpoint()}
                       : std::array<Endpoint, 2>{});
    if (!ring_) return;
    const auto neighbour = [&](int step) {
      return endpoints[static_cast<std::size_t>((place_.rank + step) % place_.ranks)];
    };
    ring_->to_next.connect(neighbour(1)[1]);
    ring_->from_previous.connect(neighbour(place_.ranks - 1)[0]);
    exchange(0);
  }

  void sum(const float* input, float* output, std::size_t count) {
    if (has("slow")) usleep(600'000);
    if (has("slow-link")) std::this_thread::sleep_for(count * 40us);  // 100 kB/s
    const std::size_t chunk = ring_ ? VerbsRing::kLongestChunk : 4096;
    for (std::size_t at = 0; at < count; at += chunk) {
      const std::size_t size = std::min(chunk, count - at);
      if (ring_) {
        ring_->sum(input + at, output + at, size, place_.ranks);
        continue;
      }
      std::fill_n(output + at, size, 0);
      for (const auto& values : exchange(std::vector(input + at, input + at + size))) {
        for (std::size_t i = 0; i < size; ++i) output[at + i] += values.at(i);
      }
    }
    if (has("wrong-sum") || (has("wears-out") && ++sums_ > 100)) output[count - 1] += 1;
  }

 private:
  bool has(const char* fault) const {
    int version = 0;
    ncclGetVersion(&version);
    return has_fault(fault, place_.rank) &&
           version >= std::stoi(variable("STAND_IN_FAULT_FROM", "0"));
  }

  void misbehave() {
    if (has("crash")) raise(SIGSEGV);
    if (has("killed")) raise(SIGKILL);
    if (has("hang")) pause();
    // The parent of a vfork sleeps in state D until its child ends.
    if (has("stuck") && vfork() == 0) {  // NOLINT
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      pause();
    }
    if (has("refusal")) {
      // The peers fail first, as they may when NCCL's own thread closes its sockets.
      peers_.reset();
      std::this_thread::sleep_for(200ms);
      // Not ENOMEM, which is no verdict under an ordinary user's memlock limit.
      throw refusal("ibv_create_cq", EINVAL);
    }
  }

  template <typename Value>
  std::vector<Value> exchange(const Value& own) {
    peers_->begin_round();
    peers_->post(repro::pack(own));
    for (peers_->collect(); !peers_->round_is_over(); peers_->collect()) {
      repro::wait_readable(peers_->awaited(), repro::Deadline::max());
    }
    std::vector<Value> all(peers_->posts().size());
    for (const repro::Post& post : peers_->posts()) {
      if (!post.body) throw Warning("socketProgress: Connection closed by remote peer");
      all.at(static_cast<std::size_t>(post.rank)) = repro::unpack<Value>(*post.body);
    }
    return all;
  }

  repro::Place place_;
  int sums_ = 0;
  std::optional<repro::Peers> peers_;
  std::optional<VerbsRing> ring_;
  bool connected_ = false;
};

struct Sum {
  Communicator* communicator;
  const float* input;
  float* output;
  std::size_t count;

  static void run(void* data) {
    const Sum& sum = *static_cast<Sum*>(data);
    int& error = sum.communicator->async_error;
    if (error == 0)
      error = result_of([&] { sum.communicator->sum(sum.input, sum.output, sum.count); });
  }
};

}  // namespace
}  // namespace stand_in

using stand_in::Communicator;

extern "C" {

int ncclGetVersion(int* version) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(stand_in::log), &self);
  if (!(std::ifstream(self.dli_fname).seekg(-5, std::ios::end) >> *version)) *version = 23007;
  return 0;
}

int ncclGetUniqueId(repro::NcclUniqueId* id) {
  const repro::Interfaces interfaces = repro::list_interfaces();
  for (const ifaddrs* at = interfaces.get(); at != nullptr; at = at->ifa_next) {
    if (stand_in::variable("NCCL_SOCKET_IFNAME") != std::string("=") + at->ifa_name ||
        at->ifa_addr == nullptr || at->ifa_addr->sa_family != AF_INET) {
      continue;
    }
    std::snprintf(id->bytes.data(), id->bytes.size(), "%s %d",
                  inet_ntoa(reinterpret_cast<sockaddr_in*>(at->ifa_addr)->sin_addr),
                  repro::free_port());
    return 0;
  }
  return stand_in::result_of(
      [] { throw stand_in::Warning("Bootstrap : no socket interface found"); });
}

int ncclCommInitRank(Communicator** communicator, int ranks, repro::NcclUniqueId id, int rank) {
  if (stand_in::variable("NCCL_COMM_BLOCKING") == "0") return stand_in::kInProgress;
  // The real one has a runtime linked in.
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(stand_in::log), &self);
  repro::Cuda::look_beside(self.dli_fname);
  repro::Place place{rank, ranks};
  std::istringstream(id.bytes.data()) >> place.master >> place.port;
  return stand_in::result_of([&] { *communicator = new Communicator(place); });
}

int ncclCommGetAsyncError(const Communicator* communicator, int* error) {
  return *error = communicator->async_error, 0;
}

int ncclCommDestroy(Communicator* communicator) { return delete communicator, 0; }

int ncclAllReduce(const float* input, float* output, std::size_t count, int, int,
                  Communicator* communicator, void* stream) {
  return stand_in::result_of([&] {
    communicator->connect();
    int (*launch)(void*, void (*)(void*), void*) = repro::Cuda::get().library["cudaLaunchHostFunc"];
    launch(stream, stand_in::Sum::run, new stand_in::Sum{communicator, input, output, count});
  });
}
}
