// What the user should know before a run reboots their nodes, though it does not stop the run.
#pragma once

#include "diagnosis/check.hpp"
#include "planners/controller/preflight.hpp"

namespace krepro {

/// From the survey of the node called `name`.
void add_cautions(const RunPlan& plan, const std::string& name, const Survey& survey,
                  Preview& preview);

/// Adds its findings, bar what a cure is for. A cure's plan gets the ports that have to come back.
void note_checkup(RunPlan& plan, const Checkup& checkup, Preview& preview);

}  // namespace krepro
