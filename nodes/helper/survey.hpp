#pragma once

#include "nodes/helper/protocol/protocol.hpp"

namespace krepro {

/// Finds every hazard, and simulates what each candidate would take. It changes nothing.
Survey survey_node(const SurveyRequest& request);

}  // namespace krepro
