// What allreduce and graph share around a trial: their options, NCCL's settings, and its files.
#pragma once

#include "../ranks/ranked.hpp"
#include "communicator.hpp"
#include "nccl_log.hpp"
#include "nccl_settings.hpp"

namespace repro {

/// Whole 32-bit values.
inline std::size_t parse_float_bytes(std::string_view text) {
  const std::size_t size = parse_size(text);
  if (size % sizeof(float) != 0) throw std::invalid_argument("expected a multiple of 4 bytes");
  return size;
}

class NcclTest {
 public:
  NcclTest() = default;
  explicit NcclTest(const CommonOptions& usual) : options_{usual} {}

  void parse(int argc, char** argv, const char* purpose, std::vector<Option> own) {
    static constexpr std::array<std::string_view, 2> kTransports = {"rdma", "sockets"};
    own.insert(
        own.end(),
        {{"size", "SIZE", "bytes to sum, with K, M or G (1M)",
          [this](const auto& text) { size_ = parse_float_bytes(text); }},
         {"nccl", "PATH", "a libnccl.so.2, or a folder or Python that has one (the system's)",
          [this](const auto& text) { nccl_ = text; }},
         {"transport", "KIND", "rdma (the default), or sockets, which register nothing",
          [this](const auto& text) { sockets_ = parse_choice(text, kTransports) == 1; }}});
    options_.parse(argc, argv, purpose, std::move(own));
    sockets_ = settings_.asks_for_sockets() || sockets_;
  }

  const RankedOptions& options() const { return options_; }
  std::size_t size() const { return size_; }

  /// A batch in which `body` gets a communicator that is set up but not yet made.
  Job job(std::string label, std::function<void(RankContext&, Communicator&)> body) const {
    return {std::move(label),
            [this, body = std::move(body)](RankContext& context) {
              const Nccl nccl = load(context);
              configure(context, nccl);
              Communicator communicator(context, nccl);
              body(context, communicator);
              communicator.destroy();
            },
            [this](RankStatus& rank_status, const std::string& output) {
              review_nccl(rank_status, output, sockets_ ? 0 : size_);
            },
            [this] {
              return std::map<std::string, std::string>{{"-topology.xml", take_topology()}};
            }};
  }

 private:
  /// A library that was named is loaded first, so that its version is known even with no GPU.
  Nccl load(RankContext& context) const {
    if (nccl_.empty()) start_cuda(context);
    context.enter("load-nccl");
    Nccl nccl(nccl_.empty() ? "" : find_nccl(nccl_));
    NcclUse& use = context.trial().nccl.emplace();
    use.version = nccl.version();
    use.library = nccl.path();
    Cuda::look_beside(use.library);
    if (!nccl_.empty()) start_cuda(context);
    for (const std::string& other : context.exchange(use.version)) {
      if (other == use.version) continue;
      throw NotRun(Outcome::error, "load-nccl",
                   "the ranks have NCCL " + use.version + " and " + other + "; name one for all");
    }
    return nccl;
  }

  void configure(RankContext& context, const Nccl& nccl) const {
    context.enter("wiring");
    NcclSettings settings = settings_;
    settings.suggest_network(sockets_ ? "Socket" : "IB");
    const PortsByRank ports = context.exchange(read_ports());
    if (!sockets_) suggest_devices(settings, ports, context, nccl);
    const Interfaces interfaces = list_interfaces();
    if (const ifaddrs* shared = find_interface(interfaces, context.address())) {
      settings.suggest("NCCL_SOCKET_IFNAME", std::string("=") + shared->ifa_name);
    }
    settings.suggest("NCCL_RAS_ENABLE", "0");  // its fixed port may be a workload's
    // Otherwise its calls return ncclInProgress, which is no result.
    if (settings.has("NCCL_COMM_BLOCKING")) settings.insist("NCCL_COMM_BLOCKING", "1");
    const std::string subsystems = settings.value("NCCL_DEBUG_SUBSYS");
    settings.insist("NCCL_DEBUG", "INFO");
    settings.insist("NCCL_DEBUG_SUBSYS", subsystems.empty() || subsystems.starts_with('^')
                                             ? "INIT,BOOTSTRAP,NET,ENV"
                                             : "INIT,BOOTSTRAP,NET,ENV," + subsystems);
    settings.insist("NCCL_DEBUG_FILE", "/proc/self/fd/1");
    settings.insist("NCCL_TOPO_DUMP_FILE", topology_path());
    settings.insist("NCCL_TOPO_DUMP_FILE_RANK", std::to_string(context.rank()));
    context.trial().nccl->settings = settings.apply();
  }

  static void suggest_devices(NcclSettings& settings, const PortsByRank& ports,
                              const RankContext& context, const Nccl& nccl) {
    constexpr int kFirstToRouteBySubnet = 23007;
    const bool own_wiring = settings.has_own_wiring();
    Wiring wiring;
    try {
      wiring = find_wiring(ports);
    } catch (const NotRun&) {
      if (own_wiring) return;  // it may be routed, InfiniBand or IPv6
      throw;
    }
    if (wiring.is_ring && !own_wiring && nccl.version_code() < kFirstToRouteBySubnet) {
      throw NotRun(Outcome::unsupported, "wiring",
                   "a ring with no switch needs NCCL 2.30.7 or later, or a plugin");
    }
    settings.suggest_wiring(wiring, static_cast<std::size_t>(context.rank()), ports.size());
  }

  std::string topology_path() const { return "/proc/self/fd/" + std::to_string(topology_.get()); }

  std::string take_topology() const {
    std::ostringstream text;
    text << std::ifstream(topology_path()).rdbuf();
    checked(ftruncate(topology_.get(), 0), "ftruncate");
    return text.str();
  }

  RankedOptions options_;
  std::size_t size_ = kMiB;
  std::string nccl_;
  bool sockets_ = false;
  NcclSettings settings_ = NcclSettings::of_user();
  Fd topology_{checked(memfd_create("topology", MFD_CLOEXEC), "memfd_create")};
};

}  // namespace repro
