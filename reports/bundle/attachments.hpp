// What goes to a vendor beside the bundle, and what the user put into it.
#pragma once

#include "reports/bundle/report_data.hpp"
#include "reports/bundle/staging.hpp"

namespace krepro {

/// Trackers want these as attachments of their own.
bool is_bug_report(const fs::path& staged);

/// Each attachment with what it shows, and each bug report or why there is none.
List describe_enclosures(const Staging& staging, const ReportData& report_data);

/// The posts, the bug reports, NCCL's logs by rank and the reproducer as one file, all under names
/// that the trackers accept.
void write_enclosures(const Staging& staging, const ReportData& report_data,
                      const fs::path& folder);

}  // namespace krepro
