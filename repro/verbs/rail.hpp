// A connection over one link, as one rank sees it. On a machine by itself, both ends are here.
#pragma once

#include "../ranks/wiring.hpp"
#include "queue_pair.hpp"

namespace repro {

class Rail {
 public:
  /// Every rank calls it. `size` is that of the longest message.
  Rail(RankContext& context, Link link, std::size_t size)
      : context_(context), link_(std::move(link)) {
    if (is_here(link_.from_rank)) own_.emplace(context, link_.from, size);
    if (is_here(link_.to_rank)) (own_ ? looped_ : own_).emplace(context, link_.to, size);
    const std::vector<Endpoint> ends = context.exchange(own_ ? own_->endpoint() : Endpoint{});
    if (looped_) {
      own_->connect(looped_->endpoint());
      looped_->connect(own_->endpoint());
    } else if (own_) {
      own_->connect(ends.at(is_here(link_.from_rank) ? link_.to_rank : link_.from_rank));
    }
    context.barrier();
  }

  const std::string& device() const { return link_.from.device; }

  /// Every rank calls it. `traffic` runs on the link's first rank, or else on its second.
  void drive(bool is_forward, const std::function<void()>& traffic) {
    if (is_here(is_forward ? link_.from_rank : link_.to_rank)) {
      traffic();
      own_.value().dismiss();
    } else if (own_) {
      own_->serve();
    }
    context_.barrier();
  }

  /// With up to `depth` under way at once, each `stride` bytes after the one before.
  void transfer(ibv_wr_opcode operation, std::size_t size, std::size_t count, std::size_t depth,
                std::size_t stride = 0) {
    QueuePair& own = own_.value();
    for (std::size_t i = 0; i < count; ++i) {
      own.post(operation, size, i * stride);
      own.wait(i + 1 < count ? depth - 1 : 0);
      while (operation == IBV_WR_SEND && looped_ && looped_->poll()) continue;
    }
  }

  /// Writes or sends data that no earlier call had, reads it back, and compares every byte.
  void check(ibv_wr_opcode operation, std::size_t size, std::size_t count = 1) {
    // Soft-RoCE does not pace the replies to a read, and would lose those to a long one.
    constexpr std::size_t kLongestRead = 256 * kKiB;
    QueuePair& own = own_.value();
    const std::span<char> sent = own.outgoing().first(size * count);
    fill(sent);
    transfer(operation, size, count, QueuePair::kDepth, size);
    for (std::size_t at = 0; at < sent.size(); at += kLongestRead) {
      own.post(IBV_WR_RDMA_READ, std::min(kLongestRead, sent.size() - at), at);
      own.wait();
    }
    if (std::memcmp(sent.data(), own.incoming().data(), sent.size()) == 0) return;
    const auto wrong = std::ranges::mismatch(sent, own.incoming()).in1 - sent.begin();
    context_.fail(operation == IBV_WR_SEND ? "a send" : "an RDMA write", "wrong data",
                  "byte " + std::to_string(static_cast<std::size_t>(wrong) % size) + " of " +
                      std::to_string(size) + " read back changed on " + device() + ", after " +
                      std::to_string(own.completed()) + " requests");
  }

 private:
  bool is_here(std::size_t rank) const { return rank == static_cast<std::size_t>(context_.rank()); }

  void fill(std::span<char> memory) {
    for (std::size_t at = 0; at < memory.size(); at += sizeof pattern_) {
      pattern_ += 0x9e3779b97f4a7c15;  // no word comes twice, and each byte changes
      if (memory.size() - at >= sizeof pattern_) {
        std::memcpy(&memory[at], &pattern_, sizeof pattern_);
      } else {
        std::memcpy(&memory[at], &pattern_, memory.size() - at);
      }
    }
  }

  RankContext& context_;
  Link link_;
  std::optional<QueuePair> own_, looped_;
  std::uint64_t pattern_ = static_cast<std::uint64_t>(context_.rank()) << 56U;
};

/// Between neighbours; on a machine by itself, from each port back to that port. Throws NotRun.
inline std::vector<Link> find_links(RankContext& context) {
  context.enter("wiring");
  const PortsByRank ports = context.exchange(read_ports());
  if (ports.size() > 1) return find_wiring(ports).links;
  std::vector<Link> links;
  for (const Port& port : ports.front()) {
    if (links.empty() || links.back().from.name() != port.name())
      links.push_back({0, 0, port, port});
  }
  if (links.empty()) throw NotRun(Outcome::error, "wiring", describe_ports(ports, 0));
  return links;
}

}  // namespace repro
