#pragma once

#include "planners/bisect/model/assessment.hpp"

namespace krepro {

/// What assess() does for a question with a number. Only a boot that is up may lack a value.
Assessment assess_number(const Question& question, const Evidence& evidence, const Costs& costs);

}  // namespace krepro
