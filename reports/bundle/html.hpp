#pragma once

#include "reports/bundle/report_data.hpp"

namespace krepro {

/// One page that needs no script and no other file.
std::string render_html(const ReportData& report_data);

}  // namespace krepro
