// Text to paste into each vendor's tracker. What the run did not test is a marked gap.
#pragma once

#include "reports/bundle/report_data.hpp"

namespace krepro {

struct Post {
  std::string file;
  std::string text;
};

/// None unless a cell failed.
std::vector<Post> write_posts(const ReportData& report_data);

/// Which of them fit this finding, and why.
std::string advise_destination(const ReportData& report_data);

}  // namespace krepro
