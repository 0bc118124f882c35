#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Finds every blocker, and simulates what each candidate would take. It changes nothing.
Survey survey_node(const Machine& machine, const SurveyRequest& request);

}  // namespace krepro
