// What a bisection has found, for every form of report.
#pragma once

#include "reports/render/overview.hpp"

namespace krepro {

Headline search_headline(const SearchState& state, const Search& search);

/// The raw counts of each stage, and what was skipped.
Document describe_search(const SearchState& state);

/// One for each of that candidate's boots that gave a number.
std::vector<double> medians_of_boots(const Stage& stage, std::size_t candidate);

/// "2/5 failed", or "92.1 GB/s in 3 trials".
std::string describe_boot(const LoggedBoot& boot, const SearchState& state);

/// The leading suspects and the time left, on one line.
std::string search_progress(const SearchState& state);

std::string name_of_probe(const Candidate& probe);

/// What a search will do.
std::string render_search_plan(const RunPlan& plan);

}  // namespace krepro
