// What reports say of a comparison.
#pragma once

#include "planners/compare/losses.hpp"
#include "reports/render/overview.hpp"

namespace krepro {

Headline comparison_headline(const RunResult& run);

/// What got worse, gravest first; what is in doubt; and what the comparison could not have seen.
Document describe_comparison(const RunResult& run);

Table table_of_figures(const CompareState& state);

/// Compares the same two sides again, with only the test that showed it.
std::vector<std::string> command_to_show(const RunResult& run, const Loss& loss);

std::string render_comparison_plan(const RunPlan& plan);

}  // namespace krepro
