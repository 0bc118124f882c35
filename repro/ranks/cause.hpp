// Which rank a trial's failure began with. One rank's trouble takes the others down too, with
// broken pipes and time-outs that say nothing of the cause.
#pragma once

#include <tuple>

#include "../harness/trial.hpp"

namespace repro {

/// From the likeliest to be the cause to the least.
enum class Standing {
  firsthand,   ///< it failed by itself, could not run, died or was lost
  stuck,       ///< it is stopped, or asleep in the kernel where no signal wakes it
  secondhand,  ///< it failed in a way that another rank's failure gives too
  waiting,     ///< it had no result in time
  withdrawn,   ///< it passed, but not under the conditions asked for
  passed,
  ready,    ///< it is waiting for the others at a barrier
  working,  ///< only a worker's word to its own supervisor
};

struct Stance {
  Standing standing = Standing::working;
  int rank = 0;
  int stages_entered = 0;
  std::string offer{};  ///< for the other ranks, at a barrier
  Trial trial{};

  static void members(auto& self, auto& visit) {
    visit(self.standing, self.rank, self.stages_entered, self.offer, self.trial);
  }
};

/// The lowest is the cause. Of ranks that are only waiting, that is the one that got least far.
inline std::pair<Standing, int> precedence(const Stance& stance) {
  return {stance.standing, stance.standing == Standing::waiting ? stance.stages_entered : 0};
}

inline std::string describe_other_rank(const Stance& stance) {
  const Trial& trial = stance.trial;
  const std::string rank = "rank " + std::to_string(stance.rank);
  const std::string what = trial.call.empty() ? trial.detail : trial.call + ": " + trial.error;
  switch (stance.standing) {
    case Standing::passed:
      return rank + " passed";
    case Standing::ready:
      return rank + " was waiting for the others";
    case Standing::waiting:
      return rank + " was left waiting at stage " + trial.stage;
    case Standing::secondhand:
      return rank + ", as a consequence, at stage " + trial.stage + ": " + what;
    default:
      return rank + ", later, at stage " + trial.stage + ": " + what;
  }
}

/// `own`, with the result that all ranks share. `stances` are in the order that they were posted.
inline Trial settle(Trial own, const std::vector<Stance>& stances) {
  const Stance& cause = *std::ranges::min_element(stances, {}, precedence);
  if (cause.standing == Standing::passed) return own;
  const auto result = [](auto& trial) {
    return std::tie(trial.outcome, trial.stage, trial.call, trial.error_number, trial.error,
                    trial.detail);
  };
  result(own) = result(cause.trial);
  own.measured.reset();
  const bool alike = std::ranges::count(stances, precedence(cause), precedence) > 1;
  if (cause.standing != Standing::waiting || !alike) own.cause_rank = cause.rank;
  for (const Stance& stance : stances) {
    if (stance.rank != own.cause_rank) own.other_ranks.push_back(describe_other_rank(stance));
  }
  return own;
}

}  // namespace repro
