// Where real machines are, and what is about to be done to them.
#pragma once

#include "planners/controller/preflight.hpp"
#include "planners/runs/run_result.hpp"

namespace krepro {

struct RunStatus {
  fs::path folder;
  RunResult result;
  std::size_t boots_left = 0;
  bool work_remains = false;
  bool has_controller = false;
  std::string holds{};  ///< what came of lifting them, if that was asked
};

std::string render_run_status(const RunStatus& run);
std::string render_nodes(const std::vector<NodeStatus>& nodes);
std::string render_status_json(const std::optional<RunStatus>& run,
                               const std::vector<NodeStatus>& nodes);

/// The reboots, the packages, the time and the way back. It follows render_plan.
std::string render_preview(const RunPlan& plan, const Preview& preview);

}  // namespace krepro
