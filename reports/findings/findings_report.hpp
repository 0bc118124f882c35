// What `explain` and `check` print.
#pragma once

#include "diagnosis/explain.hpp"

namespace krepro {

std::string render_explanation(const Explanation& explanation, bool colour);
std::string render_explanation_json(const Explanation& explanation);

std::string render_checkup(const Checkup& checkup, bool colour);
std::string render_checkup_json(const Checkup& checkup);

}  // namespace krepro
