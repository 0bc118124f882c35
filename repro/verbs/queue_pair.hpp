// One end of a reliable connection. It frees nothing, since its process is killed after the trial.
#pragma once

#include "region.hpp"

namespace repro {

/// What the other end needs to connect to it and reach its memory.
struct Endpoint {
  std::uint32_t number = 0, key = 0;
  std::uint64_t address = 0;
  ibv_gid gid{};
  ibv_mtu mtu = IBV_MTU_1024;
};

class QueuePair {
 public:
  static constexpr std::uint32_t kDepth = 64;

  QueuePair(RankContext& context, const Port& port, std::size_t size)
      : context_(context), port_(port), device_(port.device), memory_(2 * size, MAP_PRIVATE) {
    madvise(memory_.bytes().data(), 2 * size, MADV_HUGEPAGE);
    region_ = register_or_fail(context, device_, memory_.bytes());
    events_ = or_fail(context, ibv_create_comp_channel(verbs()), "ibv_create_comp_channel");
    completions_ = or_fail(context, ibv_create_cq(verbs(), 2 * kReceives, nullptr, events_, 0),
                           "ibv_create_cq");
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = completions_;
    wanted.cap = {kDepth, kReceives, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    wanted.sq_sig_all = 1;
    pair_ = or_fail(context, ibv_create_qp(device_.domain(), &wanted), "ibv_create_qp");
  }

  /// What it writes and sends from.
  std::span<char> outgoing() const { return memory_.bytes().first(memory_.bytes().size() / 2); }
  /// Where the other end's data lands, and what it reads.
  std::span<char> incoming() const { return memory_.bytes().subspan(outgoing().size()); }

  Endpoint endpoint() const {
    ibv_port_attr port{};
    require_verb(context_, ibv_query_port(verbs(), port_number(), &port), "ibv_query_port");
    Endpoint end{pair_->qp_num, region_->rkey, address_of(incoming()), {}, port.active_mtu};
    require_verb(context_, ibv_query_gid(verbs(), port_number(), port_.gid_index, &end.gid),
                 "ibv_query_gid");
    return end;
  }

  void connect(const Endpoint& far) {
    far_ = far;
    ibv_qp_attr state{};
    state.port_num = state.ah_attr.port_num = port_number();
    state.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
    state.path_mtu = std::min(far.mtu, endpoint().mtu);
    state.dest_qp_num = far.number;
    state.ah_attr.is_global = 1;
    state.ah_attr.grh = {far.gid, 0, static_cast<std::uint8_t>(port_.gid_index), 255, 0};
    state.max_rd_atomic = state.max_dest_rd_atomic = state.min_rnr_timer = 1;
    state.timeout =
        16;  // 0.27 s; Soft-RoCE loses packets in a flood, and would idle for NCCL's 4.3 s
    state.retry_cnt = state.rnr_retry = 7;
    const auto move_to = [&](ibv_qp_state next, int members) {
      state.qp_state = next;
      require_verb(context_, ibv_modify_qp(pair_, &state, IBV_QP_STATE | members), "ibv_modify_qp");
    };
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    for (std::uint32_t i = 0; i < kReceives; ++i) post_receive();
    move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move_to(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                             IBV_QP_MAX_QP_RD_ATOMIC);
  }

  /// A write or a read keeps its `offset` at the other end. A send lands at the start.
  void post(ibv_wr_opcode operation, std::size_t size, std::size_t offset = 0) {
    const std::span<char> local = operation == IBV_WR_RDMA_READ ? incoming() : outgoing();
    ibv_sge piece{address_of(local) + offset, static_cast<std::uint32_t>(size), region_->lkey};
    ibv_send_wr request{}, *refused = nullptr;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.opcode = operation;
    request.wr.rdma = {far_.address + offset, far_.key};
    require_verb(context_, ibv_post_send(pair_, &request, &refused), "ibv_post_send");
    ++under_way_;
  }

  /// Until no more than `allowed` of its requests are under way.
  void wait(std::size_t allowed = 0) {
    // Long after seven retries have run out, which a completion should have reported.
    constexpr auto kLongestWait = 30s;
    while (under_way_ > allowed) {
      if (await_completions(after(kLongestWait))) continue;
      context_.fail("ibv_poll_cq", "no completion",
                    "nothing completed for 30 s on " + port_.device + ", after " +
                        std::to_string(completed_) + " requests",
                    Outcome::hang);
    }
  }

  /// Takes what the other end sends, until it calls dismiss().
  void serve() {
    while (!std::exchange(is_dismissed_, false)) await_completions(Deadline::max());
  }

  void dismiss() {
    post(IBV_WR_SEND_WITH_IMM, 1);
    wait();
  }

  /// Handles the completions that are there. False if there were none.
  bool poll() {
    std::array<ibv_wc, 16> found;
    const int count = ibv_poll_cq(completions_, found.size(), found.data());
    if (count < 0) context_.fail("ibv_poll_cq", "an error", "on " + port_.device);
    for (const ibv_wc& each : std::span(found).first(static_cast<std::size_t>(count))) {
      if (each.status != IBV_WC_SUCCESS) {
        context_.fail("a work request", ibv_wc_status_str(each.status),
                      "on " + port_.device + ", after " + std::to_string(completed_) + " requests");
      }
      if ((each.opcode & IBV_WC_RECV) == 0) {
        --under_way_, ++completed_;
        continue;
      }
      is_dismissed_ |= (each.wc_flags & IBV_WC_WITH_IMM) != 0;
      post_receive();
    }
    return count > 0;
  }

  std::size_t completed() const { return completed_; }

 private:
  static constexpr std::uint32_t kReceives = 4 * kDepth;

  static std::uint64_t address_of(std::span<char> memory) {
    return reinterpret_cast<std::uintptr_t>(memory.data());
  }
  ibv_context* verbs() const { return device_.domain()->context; }
  std::uint8_t port_number() const { return static_cast<std::uint8_t>(port_.number); }

  void post_receive() {
    ibv_sge piece{address_of(incoming()), static_cast<std::uint32_t>(incoming().size()),
                  region_->lkey};
    ibv_recv_wr request{0, nullptr, &piece, 1}, *refused = nullptr;
    require_verb(context_, ibv_post_recv(pair_, &request, &refused), "ibv_post_recv");
  }

  /// Spins for as long as a NIC needs, and then sleeps, since Soft-RoCE needs the CPU.
  bool await_completions(Deadline deadline) {
    for (const Deadline spun = after(30us); Clock::now() < spun;) {
      if (poll()) return true;
    }
    for (;;) {
      require_verb(context_, ibv_req_notify_cq(completions_, 0), "ibv_req_notify_cq");
      if (poll()) return true;
      if (!wait_readable({events_->fd}, deadline)) return false;
      ibv_cq* queue = nullptr;
      void* unused = nullptr;
      require_verb(context_, ibv_get_cq_event(events_, &queue, &unused), "ibv_get_cq_event");
      ibv_ack_cq_events(queue, 1);
      if (poll()) return true;
    }
  }

  RankContext& context_;
  Port port_;
  Device device_;
  Mapping memory_;
  ibv_mr* region_ = nullptr;
  ibv_comp_channel* events_ = nullptr;
  ibv_cq* completions_ = nullptr;
  ibv_qp* pair_ = nullptr;
  Endpoint far_;
  std::size_t under_way_ = 0, completed_ = 0;
  bool is_dismissed_ = false;
};

}  // namespace repro
