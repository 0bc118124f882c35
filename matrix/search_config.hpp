// From what the user gave to the plan of a search. Mistakes throw Error, before any boot.
#pragma once

#include "matrix/config.hpp"
#include "matrix/verdict.hpp"

namespace krepro {

/// `search` has its candidates and the user's commands.
Plan plan_command_search(Search search);

/// Over the commits that `search` has, or else over the one axis that has several values.
Plan plan_node_search(Search search, const std::optional<Config>& config, PlanOverrides overrides);

struct ComparedCell {
  const CellResult& cell;
  std::string config;  ///< of its kernel; empty if it is not known
};

/// On the nodes of `run`, with the test that failed in it.
Plan plan_why(Search search, const RunResult& run, const ComparedCell& good,
              const ComparedCell& bad);

}  // namespace krepro
