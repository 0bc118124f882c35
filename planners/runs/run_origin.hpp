// The run that a search was started from, by `bisect --from`. A report of the search covers both.
#pragma once

#include "planners/runs/run_store.hpp"

namespace krepro {

inline void note_origin(const RunFolder& search, const RunFolder& origin) {
  write_file(search.path / "origin", origin.path.string());
}

/// Nothing if it has none, or that run has since been deleted.
inline std::optional<RunFolder> origin_of(const RunFolder& search) {
  const RunFolder origin{read_if_there(search.path / "origin")};
  std::error_code ignored;
  if (origin.path.empty() || !fs::is_regular_file(origin.journal(), ignored)) return std::nullopt;
  return origin;
}

}  // namespace krepro
