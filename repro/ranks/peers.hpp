// Rounds in which every rank posts one message and sees everyone's. Rank 0 passes each post on as
// it arrives, so all see them in one order, which tells who spoke first with no shared clock.
#pragma once

#include "rendezvous.hpp"

namespace repro {

struct Post {
  int rank = 0;
  std::optional<std::string> body;  ///< none if the rank was lost

  static void members(auto& self, auto& visit) { visit(self.rank, self.body); }
};

class Peers {
 public:
  /// Returns once all have joined. Throws NotRun.
  Peers(const Place& place, const std::string& test, Clock::duration patience)
      : rank_(place.rank), ranks_(place.ranks) {
    const Rendezvous rendezvous(place, test, patience);
    if (rank_ == 0) {
      links_ = rendezvous.gather();
    } else {
      links_.push_back(rendezvous.call());
    }
    if (ranks_ > 1) address_ = local_end(links_.back().fd()).first;
  }

  /// This rank's, on the network that joins them.
  const std::string& address() const { return address_; }

  void begin_round() { posts_.clear(); }
  const std::vector<Post>& posts() const { return posts_; }
  bool round_is_over() const { return std::ssize(posts_) == ranks_; }

  void post(std::string body) {
    if (rank_ != 0) links_[0].send(body);
    own_ = std::move(body);
    if (rank_ == 0) add({0, std::exchange(own_, {})});
  }

  /// The sockets on which more of this round may come.
  std::vector<int> awaited() const {
    if (rank_ != 0) return {links_[0].fd()};
    std::vector<int> fds;
    for (const int rank : missing()) fds.push_back(links_[static_cast<std::size_t>(rank)].fd());
    return fds;
  }

  /// Takes in what has come, without waiting.
  void collect() {
    if (rank_ != 0) return collect_from_master();
    for (const int rank : missing()) {
      Channel& link = links_[static_cast<std::size_t>(rank)];
      std::optional<std::string> body = link.receive();
      if (rank != 0 && (body || !link.is_open())) add({rank, std::move(body)});
    }
  }

  /// Takes those who have not posted for lost, now and in later rounds.
  void give_up() {
    for (const int rank : rank_ == 0 ? missing() : std::vector{0}) {
      links_[static_cast<std::size_t>(rank)] = Channel();
    }
    collect();
  }

 private:
  std::vector<int> missing() const {
    std::vector<int> ranks;
    for (int rank = 0; rank < ranks_; ++rank) {
      if (std::ranges::count(posts_, rank, &Post::rank) == 0) ranks.push_back(rank);
    }
    return ranks;
  }

  void add(Post post) {
    if (rank_ == 0) {
      for (const Channel& link : links_) link.send(pack(post));
    } else if (post.rank == rank_) {
      own_.reset();
    }
    posts_.push_back(std::move(post));
  }

  void collect_from_master() {
    while (!round_is_over()) {
      const std::optional<std::string> message = links_[0].receive();
      if (!message) break;
      add(unpack<Post>(*message));
    }
    if (links_[0].is_open()) return;
    for (const int rank : missing()) {
      if (rank != rank_ || own_) add({rank, rank == rank_ ? own_ : std::nullopt});
    }
  }

  int rank_, ranks_;
  std::vector<Channel> links_;  ///< on rank 0, by rank; elsewhere, only the one to rank 0
  std::string address_ = "127.0.0.1";
  std::vector<Post> posts_;
  std::optional<std::string> own_;  ///< posted, and not yet seen to come back
};

}  // namespace repro
