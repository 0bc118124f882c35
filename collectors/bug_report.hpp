#pragma once

#include <chrono>

#include "base/reading.hpp"

namespace krepro {

/// NVIDIA's own account of a node.
struct BugReport {
  static constexpr const char* kTag = "bug-report";
  std::string gzip_hex{};  ///< empty if there is none
  std::string trouble{};   ///< why there is none, or why it is not whole
  bool needs_root = false;
};
BOOST_DESCRIBE_STRUCT(BugReport, (), (gzip_hex, trouble, needs_root))

struct BugReportRequest {
  static constexpr const char* kTag = "bug-report";
  std::chrono::seconds timeout_s{300};  ///< it can hang on a GPU that is in trouble
};
BOOST_DESCRIBE_STRUCT(BugReportRequest, (), (timeout_s))

/// Runs nvidia-bug-report.sh, and keeps what it has written by the deadline.
BugReport capture_bug_report(const BugReportRequest& request);

}  // namespace krepro
