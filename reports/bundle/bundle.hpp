#pragma once

#include "planners/runs/run_result.hpp"
#include "reports/bundle/staging.hpp"
#include "reports/render/overview.hpp"

namespace krepro {

struct WrittenReport {
  fs::path bundle;  ///< it holds the whole run, so once unpacked it is a run's folder again
  fs::path page;
  std::optional<fs::path>
      posts;  ///< a folder of what to paste and what to attach beside the bundle
  Verdict verdict = Verdict::inconclusive;
  Headline top;
  Document overview;
  std::string advice;
};

/// Writes them in `directory`. Throws Error, and then leaves no bundle.
WrittenReport write_report(const RunFolder& folder, const ShareOptions& options,
                           const fs::path& directory);

}  // namespace krepro
