// What each next step would teach of a number's shape.
#pragma once

#include "planners/bisect/model/assessment.hpp"
#include "planners/bisect/model/measured/shapes.hpp"

namespace krepro {

/// A fresh boot of each candidate, by index; then one more trial in the last, if it `is_up`.
std::vector<Move> moves_among(const Shapes& shapes, const Lineage& lineage, const Groups& groups,
                              const BootFigures& figures, bool is_up, const Costs& costs);

}  // namespace krepro
