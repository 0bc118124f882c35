#pragma once

#include "matrix/verdict.hpp"

namespace krepro {

/// The bundle's summary.md.
std::string render_markdown(const RunResult& run);

/// The one line that builds the reproducer, in the folder that holds its source.
constexpr const char* kBuildLine = "g++ -std=c++20 -O2 -pthread reg_mr.cpp -o reg-mr -libverbs";

/// The command that repeats the run's failure, or its last test if nothing failed.
std::string reproducer_line(const RunResult& run);

/// `text` on one line, with nothing in it that Markdown would act on.
std::string escape_markdown(std::string_view text);

}  // namespace krepro
