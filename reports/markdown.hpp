#pragma once

#include "matrix/verdict.hpp"

namespace krepro {

/// The bundle's summary.md.
std::string render_markdown(const RunResult& run);

/// The one line that builds a reproducer, in the folder that holds its source.
std::string build_line(TestKind program);

/// The command that repeats one case of a cell.
std::string reproducer_line(const Plan& plan, const CellSpec& cell, const Case& tested);

/// `text` on one line, with nothing in it that Markdown would act on.
std::string escape_markdown(std::string_view text);

}  // namespace krepro
