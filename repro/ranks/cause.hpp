// Which rank a trial's failure began with. One rank's trouble takes the others down too, with
// broken pipes and time-outs that say nothing of the cause.
#pragma once

#include <tuple>

#include "../harness/trial.hpp"

namespace repro {

/// From the likeliest to be the cause to the least.
enum class RankState {
  firsthand,   ///< it failed by itself, could not run, died or was lost
  stuck,       ///< it is stopped, or asleep in the kernel where no signal wakes it
  secondhand,  ///< it failed in a way that another rank's failure gives too
  waiting,     ///< it had no result in time
  withdrawn,   ///< it passed, but not under the conditions asked for
  passed,
  ready,    ///< it is waiting for the others at a barrier
  working,  ///< only a worker's word to its own supervisor
};

struct RankStatus {
  RankState rank_state = RankState::working;
  int rank = 0;
  int stages_entered = 0;
  std::string offer{};  ///< for the other ranks, at a barrier
  Trial trial{};

  static void members(auto& self, auto& visit) {
    visit(self.rank_state, self.rank, self.stages_entered, self.offer, self.trial);
  }
};

/// The lowest is the cause. Of ranks that are only waiting, that is the one that got least far.
inline std::pair<RankState, int> precedence(const RankStatus& rank_status) {
  return {rank_status.rank_state,
          rank_status.rank_state == RankState::waiting ? rank_status.stages_entered : 0};
}

inline std::string describe_other_rank(const RankStatus& rank_status) {
  const Trial& trial = rank_status.trial;
  const std::string rank = "rank " + std::to_string(rank_status.rank);
  const std::string what = trial.call.empty() ? trial.detail : trial.call + ": " + trial.error;
  switch (rank_status.rank_state) {
    case RankState::passed:
      return rank + " passed";
    case RankState::ready:
      return rank + " was waiting for the others";
    case RankState::waiting:
      return rank + " was left waiting at stage " + trial.stage;
    case RankState::secondhand:
      return rank + ", as a consequence, at stage " + trial.stage + ": " + what;
    default:
      return rank + ", later, at stage " + trial.stage + ": " + what;
  }
}

/// `own`, with the result that all ranks share. `stances` are in the order that they were posted.
inline Trial settle(Trial own, const std::vector<RankStatus>& rank_statuses) {
  const RankStatus& cause = *std::ranges::min_element(rank_statuses, {}, precedence);
  if (cause.rank_state == RankState::passed) return own;
  const auto result = [](auto& trial) {
    return std::tie(trial.outcome, trial.stage, trial.call, trial.error_number, trial.error,
                    trial.detail);
  };
  result(own) = result(cause.trial);
  own.measured.reset();
  const bool alike = std::ranges::count(rank_statuses, precedence(cause), precedence) > 1;
  if (cause.rank_state != RankState::waiting || !alike) own.cause_rank = cause.rank;
  for (const RankStatus& rank_status : rank_statuses) {
    if (rank_status.rank != own.cause_rank)
      own.other_ranks.push_back(describe_other_rank(rank_status));
  }
  return own;
}

}  // namespace repro
