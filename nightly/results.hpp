#pragma once

#include "nightly/night.hpp"
#include "planners/runs/run_record.hpp"

namespace krepro {

constexpr const char* kOwnKernel = "own kernel";

/// As it was asked for, so that a row goes on when the nodes' own kernel is upgraded.
std::string row_name(const BootTarget& target, const std::string& nccl = "");

/// Also where that is only likely, since trying again could strand a node.
bool did_not_boot(const Visit& visit);

/// Fills in the job's results and what did not boot, from its run, however far that got.
void take_results(NightJob& job, const RunRecord& record);

}  // namespace krepro
