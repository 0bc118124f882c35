// The nights, for people and for scripts.
#pragma once

#include "nightly/night.hpp"

namespace krepro {

/// One page that needs no script: cells by nights, first failures, new releases and speeds.
std::string render_history_page(const Nights& nights);

/// A night that was skipped, stopped or inconclusive has an error, since CI shows skips as green.
std::string render_junit(const Night& night);

/// A line for the night, and one for each of its results.
std::string render_night(const Night& night);

std::string render_nights_json(const Nights& nights, const std::optional<Window>& enabled,
                               const fs::path& page);

}  // namespace krepro
