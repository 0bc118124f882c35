// From what the user gave to the plan of a search. Mistakes throw Error, before any boot.
#pragma once

#include "matrix/config/config.hpp"
#include "planners/runs/run_result.hpp"

namespace krepro {

/// What --measure and --better say.
struct MeasureRequest {
  std::string text;  ///< a pattern, or the name of a test or of one of its measurements
  std::optional<Better> better{};
};

struct CommandTimeouts {
  std::optional<std::chrono::milliseconds> test{}, switch_to{};
};

UserCommands with_timeouts(UserCommands commands, const CommandTimeouts& asked,
                           std::optional<std::chrono::seconds> budget);

/// `search` has its candidates.
RunPlan plan_command_search(Search search, const UserCommands& commands,
                            const std::optional<MeasureRequest>& measure);

/// Over the commits that `search` has, or else over the one axis that has several values.
RunPlan plan_node_search(Search search, const std::optional<Config>& config,
                         PlanOverrides overrides, const std::optional<MeasureRequest>& measure);

struct ComparedCell {
  const CellResult& cell;
  std::string config;  ///< of its kernel; empty if it is not known
};

/// On the nodes of `run`, with the test that failed in it, or the number that it followed.
RunPlan plan_why(Search search, const RunResult& run, const ComparedCell& good,
                 const ComparedCell& bad, const std::optional<MeasureRequest>& measure = {});

/// Sets the search to look for the gravest of a comparison's regressions that has its signature.
void choose_loss(Search& search, const RunRecord& record, const CompareState& state);

}  // namespace krepro
