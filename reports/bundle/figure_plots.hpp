#pragma once

#include "planners/compare/assessment.hpp"
#include "reports/text/templates.hpp"

namespace krepro {

/// Both sides of each sweep and soak, as page.html takes them. False if there are none.
Data plots_of(const CompareState& state);

}  // namespace krepro
