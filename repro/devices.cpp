// Opens each RDMA device and starts CUDA, and lists what they say that they can do.
//
//   g++ -std=c++20 -O2 -pthread devices.cpp -o devices -libverbs
//   ./devices

#include "gpu/cuda.hpp"
#include "probe/stopwatch.hpp"
#include "verbs/region.hpp"

namespace repro {
namespace {

/// By the names that ibv_devinfo -v prints.
class Listing {
 public:
  Listing(RankContext& context, std::string subject)
      : facts_(context.trial().facts), subject_(std::move(subject)) {}

  void amounts(std::initializer_list<std::pair<const char*, long double>> members) {
    for (const auto& [name, amount] : members)
      facts_.push_back({subject_ + ' ' + name, static_cast<double>(amount)});
  }

  /// For a value that identifies the device, of which only zero is wrong.
  void if_set(const std::string& name, std::uint64_t value) {
    if (value != 0) facts_.push_back({subject_ + ' ' + name});
  }

  void flags(const std::string& name, std::uint64_t bits) {
    for (unsigned bit = 0; bit < 64; ++bit)
      if_set(name + " bit " + std::to_string(bit), bits >> bit & 1U);
  }

 private:
  std::vector<Fact>& facts_;
  std::string subject_;
};

void list_port(RankContext& context, const Device& device, std::uint8_t number) {
  ibv_port_attr port{};
  require_verb(context, ibv_query_port(device.domain()->context, number, &port), "ibv_query_port");
  Listing listing(context, device.name() + " port " + std::to_string(number));
  listing.amounts({{"max_mtu", 128 << port.max_mtu},
                   {"active_mtu", 128 << port.active_mtu},
                   {"max_msg_sz", port.max_msg_sz},
                   {"gid_tbl_len", port.gid_tbl_len}});
  listing.flags("port_cap_flags", port.port_cap_flags);
}

void list_device(RankContext& context, const Device& device) {
  ibv_device_attr_ex extended{};
  require_verb(context, ibv_query_device_ex(device.domain()->context, nullptr, &extended),
               "ibv_query_device_ex");
  const ibv_device_attr& it = extended.orig_attr;
  Listing listing(context, device.name());
  listing.amounts({{"max_mr_size", it.max_mr_size},
                   {"max_mr", it.max_mr},
                   {"max_pd", it.max_pd},
                   {"max_qp", it.max_qp},
                   {"max_qp_wr", it.max_qp_wr},
                   {"max_sge", it.max_sge},
                   {"max_sge_rd", it.max_sge_rd},
                   {"max_cq", it.max_cq},
                   {"max_cqe", it.max_cqe},
                   {"max_qp_rd_atom", it.max_qp_rd_atom},
                   {"max_qp_init_rd_atom", it.max_qp_init_rd_atom},
                   {"max_ah", it.max_ah},
                   {"max_srq", it.max_srq},
                   {"max_srq_wr", it.max_srq_wr}});
  listing.if_set("node_guid", it.node_guid);
  listing.if_set("sys_image_guid", it.sys_image_guid);
  listing.if_set("vendor_id", it.vendor_id);
  listing.if_set("atomic_cap", it.atomic_cap);
  listing.flags("device_cap_flags", extended.device_cap_flags_ex | it.device_cap_flags);
  listing.flags("odp_caps", extended.odp_caps.general_caps);
  for (std::uint8_t port = 1; port <= it.phys_port_cnt; ++port) list_port(context, device, port);
}

void list_rdma(RankContext& context) {
  context.enter("query");
  const Device first("");
  int count = 0;
  ibv_device** list = or_fail(context, ibv_get_device_list(&count), "ibv_get_device_list");
  for (const ibv_device* each : std::span(list, static_cast<std::size_t>(count)))
    list_device(context, Device(each->name));
  const Memory memory = Memory::now();
  record(context, {{"available memory",
                    "MiB",
                    Better::higher,
                    static_cast<double>(memory.available) / kMiB,
                    {},
                    {},
                    static_cast<double>(memory.total) / kMiB / 50}});
}

void list_cuda(RankContext& context) {
  context.enter("cuda-init");
  const Clock::duration took = time_of([] { Cuda::get().cudaFree(nullptr); });
  const Cuda& cuda = Cuda::get();
  int count = 0, has_gpu_direct = 0;
  cuda.require(cuda.cudaGetDeviceCount(&count), "cuda-init", "cudaGetDeviceCount");
  cuda.require(cuda.cudaDeviceGetAttribute(&has_gpu_direct, Cuda::kAttributeGpuDirectRdma, 0),
               "cuda-init", "cudaDeviceGetAttribute");
  Listing listing(context, "CUDA");
  listing.amounts({{"devices", count}});
  listing.if_set("GPUDirect RDMA", has_gpu_direct != 0 ? 1 : 0);
  record(context, {{"CUDA start-up", "s", Better::lower, seconds_in(took), {}, {}, 1}});
}

int run(int argc, char** argv) {
  const RankedOptions options =
      parse_alone(argc, argv, "Lists what the RDMA devices and CUDA can do.");
  Supervisor supervisor(options, "devices", "");
  supervisor.run_batch({"devices rdma", list_rdma});
  supervisor.run_batch({"devices cuda", list_cuda});
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
