#include "matrix/verdicts/joint_trials.hpp"

#include <fmt/format.h>

namespace krepro {
namespace {

/// The lowest speaks for all. A rank that others only lost touch with knows best what befell it.
auto precedence(const Trial& trial, std::size_t rank) {
  return std::tuple(trial.outcome == Outcome::pass, trial.stage != "node",
                    !is_failure(trial.outcome), trial.cause_rank.value_or(rank) != rank,
                    trial.cause_rank != rank);
}

Trial join(std::vector<Trial> ranks, Better better) {
  std::size_t speaker = 0;
  for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
    if (precedence(ranks[rank], rank) < precedence(ranks[speaker], speaker)) speaker = rank;
  }
  Trial joint = ranks[speaker];
  if (joint.stage == "node") joint.cause_rank = speaker;
  if (joint.outcome != Outcome::pass) return joint;
  joint.figures.clear();
  for (const Trial& trial : ranks) {
    std::ranges::copy(trial.figures, std::back_inserter(joint.figures));
    if (!trial.measured) continue;
    const double so_far = joint.measured.value_or(*trial.measured);
    joint.measured = better == Better::higher ? std::min(so_far, *trial.measured)
                                              : std::max(so_far, *trial.measured);
  }
  return joint;
}

}  // namespace

std::vector<Trial> join_trials(const std::vector<std::vector<Trial>>& by_rank, Better better) {
  std::vector<Trial> joint;
  const std::size_t count = std::ranges::max(by_rank, {}, &std::vector<Trial>::size).size();
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<Trial> ranks;
    for (const std::vector<Trial>& trials : by_rank) {
      const Trial silent{.stage = "lost",
                         .detail = fmt::format("rank {} gave no result", ranks.size()),
                         .cause_rank = SIZE_MAX};
      ranks.push_back(i < trials.size() ? trials[i] : silent);
    }
    joint.push_back(join(std::move(ranks), better));
    if (joint.back().cause_rank == SIZE_MAX) joint.back().cause_rank.reset();
  }
  return joint;
}

}  // namespace krepro
