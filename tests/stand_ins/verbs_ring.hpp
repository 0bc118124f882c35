// The stand-in NCCL's RDMA transport: real queue pairs, and buffers laid out and registered as
// NCCL's are. It uses the first device of $NCCL_IB_HCA, and $NCCL_IB_GID_INDEX.
#pragma once

#include <thread>

#include "fault.hpp"
#include "repro/gpu/cuda.hpp"
#include "repro/harness/device.hpp"

namespace stand_in {

/// Becomes a WARN in the log, and a result of ncclSystemError.
struct Warning : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline Warning refusal(const std::string& call, int error_number = errno) {
  return Warning("Call to " + call + " failed with error " + std::strerror(error_number));
}

struct Endpoint {
  std::uint32_t queue_pair;
  ibv_gid gid;
};

/// One direction, to or from a neighbour.
class Connection {
 public:
  explicit Connection(const repro::Device& device)
      : completions_(ibv_create_cq(device.domain()->context, 4, nullptr, nullptr, 0)) {
    void* block = nullptr;
    repro::Cuda::get().cudaHostAlloc(&block, 9'641'984, repro::Cuda::kHostAllocMapped);
    char* start = static_cast<char*>(block);
    for (const std::size_t length : {524'288U, 4'915'200U, 4'194'304U}) {
      region_ = ibv_reg_mr_iova2(
          device.domain(), start, length, reinterpret_cast<std::uintptr_t>(start),
          IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
      if (region_ == nullptr) throw refusal("ibv_reg_mr_iova2");
      start += length;
    }
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = completions_;
    wanted.cap = {2, 2, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    wanted.sq_sig_all = 1;
    queue_pair_ = ibv_create_qp(device.domain(), &wanted);
    if (queue_pair_ == nullptr) throw refusal("ibv_create_qp");
  }

  float* buffer() const { return static_cast<float*>(region_->addr); }

  Endpoint endpoint() const {
    Endpoint ours{queue_pair_->qp_num, {}};
    ibv_query_gid(queue_pair_->context, 1, gid_index_, &ours.gid);
    return ours;
  }

  void connect(const Endpoint& peer) {
    ibv_qp_attr settings{};
    settings.port_num = settings.ah_attr.port_num = 1;
    settings.path_mtu = IBV_MTU_4096;
    settings.dest_qp_num = peer.queue_pair;
    settings.ah_attr.is_global = 1;
    settings.ah_attr.grh = {peer.gid, 0, gid_index_, 64, 0};
    settings.min_rnr_timer = 20;
    settings.timeout = 20;
    settings.retry_cnt = settings.rnr_retry = 7;
    const auto move_to = [&](ibv_qp_state state, int fields) {
      settings.qp_state = state;
      if (const int error = ibv_modify_qp(queue_pair_, &settings, IBV_QP_STATE | fields))
        throw refusal("ibv_modify_qp", error);
    };
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move_to(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                             IBV_QP_MAX_QP_RD_ATOMIC);
  }

  void post_receive(std::size_t count) const {
    ibv_sge piece = first(count);
    ibv_recv_wr request{0, nullptr, &piece, 1};
    ibv_recv_wr* refused = nullptr;
    if (const int error = ibv_post_recv(queue_pair_, &request, &refused))
      throw refusal("ibv_post_recv", error);
  }

  void post_send(std::size_t count) const {
    ibv_sge piece = first(count);
    ibv_send_wr request{};
    request.sg_list = &piece;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    ibv_send_wr* refused = nullptr;
    if (const int error = ibv_post_send(queue_pair_, &request, &refused))
      throw refusal("ibv_post_send", error);
  }

  void await() const {
    ibv_wc done{};
    while (ibv_poll_cq(completions_, 1, &done) == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (done.status != IBV_WC_SUCCESS)
      throw Warning("NET/IB: Got completion from peer with status=" + std::to_string(done.status));
  }

 private:
  ibv_sge first(std::size_t count) const {
    return {reinterpret_cast<std::uintptr_t>(buffer()),
            static_cast<std::uint32_t>(count * sizeof(float)), region_->lkey};
  }

  std::uint8_t gid_index_ = static_cast<std::uint8_t>(std::stoi(variable("NCCL_IB_GID_INDEX")));
  ibv_cq* completions_;
  ibv_mr* region_ = nullptr;
  ibv_qp* queue_pair_ = nullptr;
};

struct VerbsRing {
  static constexpr std::size_t kLongestChunk = 1U << 20U;

  static std::string first_device() {
    const std::string list = variable("NCCL_IB_HCA");
    const std::size_t start = list.starts_with('=') ? 1 : 0;
    return list.substr(start, list.find_first_of(":,") - start);
  }

  /// Passes every rank's values round the ring, adding each as it goes by.
  void sum(const float* input, float* output, std::size_t count, int ranks) const {
    std::copy_n(input, count, to_next.buffer());
    std::copy_n(input, count, output);
    for (int step = 1; step < ranks; ++step) {
      from_previous.post_receive(count);
      to_next.post_send(count);
      to_next.await();
      from_previous.await();
      for (std::size_t i = 0; i < count; ++i)
        output[i] += to_next.buffer()[i] = from_previous.buffer()[i];
    }
  }

  repro::Device device{first_device()};
  Connection to_next{device}, from_previous{device};
};

}  // namespace stand_in
