// What `explain` and `check` print.
#pragma once

#include "base/json.hpp"
#include "diagnosis/cure_choice.hpp"
#include "diagnosis/explain.hpp"

namespace krepro {

std::string render_explanation(const Explanation& explanation, bool colour);
std::string render_explanation_json(const Explanation& explanation,
                                    const std::optional<CureChoice>& cure = {});

std::string render_checkup(const Checkup& checkup, bool colour);
std::string render_checkup_json(const Checkup& checkup);

/// As both give it.
Json cure_json(const std::optional<CureChoice>& cure);

}  // namespace krepro
