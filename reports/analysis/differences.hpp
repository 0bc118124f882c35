// What differs between the good and the bad cell, on their first node.
#pragma once

#include "diagnosis/config_diff.hpp"
#include "reports/analysis/contrast.hpp"
#include "reports/analysis/stored_node.hpp"
#include "reports/text/document.hpp"

namespace krepro {

/// Settings come before the states that follow from them.
BOOST_DEFINE_ENUM_CLASS(Area, boot_argument, version, config, package, state, kernel_log, tracker)

struct Difference {
  Area area;
  std::string name, good, bad;
  std::string note{};
};

struct Differences {
  std::vector<Difference> shown;      ///< likeliest cause first
  std::vector<OptionChange> options;  ///< all of them

  /// A table, and what it leaves out.
  Document describe() const;
};

Differences find_differences(const RunResult& run, const Contrast& contrast, const StoredNode& good,
                             const StoredNode& bad);

}  // namespace krepro
