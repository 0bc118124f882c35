// From what the user gave to the plan of a search. Mistakes throw Error, before any boot.
#pragma once

#include "matrix/config/config.hpp"
#include "planners/runs/run_result.hpp"

namespace krepro {

/// `search` has its candidates.
RunPlan plan_command_search(Search search, const UserCommands& commands);

/// Over the commits that `search` has, or else over the one axis that has several values.
RunPlan plan_node_search(Search search, const std::optional<Config>& config,
                         PlanOverrides overrides);

struct ComparedCell {
  const CellResult& cell;
  std::string config;  ///< of its kernel; empty if it is not known
};

/// On the nodes of `run`, with the test that failed in it.
RunPlan plan_why(Search search, const RunResult& run, const ComparedCell& good,
                 const ComparedCell& bad);

/// The gravest of a comparison's regressions that has `text`.
SoughtLoss choose_loss(const RunRecord& record, const CompareState& state, const std::string& text);

}  // namespace krepro
