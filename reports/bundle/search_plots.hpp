#pragma once

#include "planners/bisect/searcher.hpp"
#include "reports/text/templates.hpp"

namespace krepro {

/// One for each stage, as page.html takes them.
Data plots_of(const SearchState& state);

}  // namespace krepro
