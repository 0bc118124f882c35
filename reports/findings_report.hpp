// What `explain` and `check` print.
#pragma once

#include "diagnosis/explain.hpp"

namespace krepro {

/// `asked` has no nodes if only logs were read.
std::string render_explanation(const Explanation& explanation, const Checkup& asked, bool colour);
std::string render_explanation_json(const Explanation& explanation);

/// The last line of both: the command that tests those nodes.
std::string suggest_run_on(const Checkup& checkup);

std::string render_checkup(const Checkup& checkup, bool colour);
std::string render_checkup_json(const Checkup& checkup);

}  // namespace krepro
