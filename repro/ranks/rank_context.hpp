// One rank's part in one trial, as the test itself sees it. It runs in a process of its own.
#pragma once

#include "cause.hpp"
#include "rendezvous.hpp"

namespace repro {

struct RankConfig {
  Place place;
  std::string address;  ///< this rank's, on the network that joins the ranks
  std::chrono::seconds timeout;
  Pressure* pressure;  ///< null for none
};

class RankContext {
 public:
  RankContext(const RankConfig& rank_config, Channel& supervisor)
      : rank_config_(rank_config), supervisor_(supervisor) {}

  int rank() const { return rank_config_.place.rank; }
  int ranks() const { return rank_config_.place.ranks; }
  const std::string& address() const { return rank_config_.address; }
  Trial& trial() { return rank_status_.trial; }

  /// Says where the trial has got to, so that a hang or a crash can be placed.
  void enter(std::string stage) {
    trial().stage = std::move(stage);
    ++rank_status_.stages_entered;
    tell(RankState::working);
  }

  /// Waits for every rank, and returns what each offered, by rank. It never returns if one fails.
  template <typename Value>
  std::vector<Value> exchange(const Value& offer) {
    rank_status_.offer = pack(offer);
    tell(RankState::ready);
    switch_.put_off();
    const std::optional<std::string> offers = supervisor_.receive(Deadline::max());
    if (!offers) _exit(0);
    switch_.put_off();
    std::vector<Value> values;
    for (const std::string& each : unpack<std::vector<std::string>>(*offers)) {
      values.push_back(unpack<Value>(each));
    }
    return values;
  }

  void barrier() { exchange(0); }

  /// Returns once memory is full on every rank.
  void apply_pressure() {
    if (rank_config_.pressure != nullptr) {
      enter("pressure");
      // Left above the floor, for what the test itself allocates.
      const auto room = static_cast<std::size_t>(std::min(Memory::now().total / 32, kGiB));
      trial().pressure = rank_config_.pressure->apply(room, [] {});
    }
    barrier();
  }

  /// Notes the counters that a failure will be set beside.
  void note_counters() { before_ = Counters::now(); }

  [[noreturn]] void fail(std::string call, std::string error, std::string detail,
                         Outcome outcome = Outcome::fail) {
    trial().outcome = outcome;
    trial().call = std::move(call);
    trial().error = std::move(error);
    trial().detail = std::move(detail);
    trial().before = before_;
    trial().after = Counters::now();
    end();
  }

  /// Frees nothing, and waits to be killed: a snapshot then shows the failure as it was, and the
  /// other ranks hear of it before their connections break.
  [[noreturn]] void end() {
    tell(trial().outcome == Outcome::pass ? RankState::passed : RankState::firsthand);
    switch_.put_off();
    supervisor_.receive(Deadline::max());
    _exit(0);
  }

 private:
  void tell(RankState rank_state) {
    std::fflush(nullptr);
    rank_status_.rank_state = rank_state;
    supervisor_.send(pack(rank_status_));
  }

  const RankConfig& rank_config_;
  Channel& supervisor_;
  KillSwitch switch_{rank_config_.timeout};
  RankStatus rank_status_{.trial = {.stage = "setup"}};
  std::optional<Counters> before_;
};

}  // namespace repro
