// MemFree and CmaFree through a run, on a plane that is 1,000 units each way with y downwards.
#pragma once

#include "reports/bundle/report_data.hpp"

namespace krepro {

struct Point {
  double x, y;
};

struct MemoryPlot {
  std::uint64_t top_bytes = 0;
  std::vector<VisitId> visits;  ///< side by side, each as wide as the others
  std::size_t visits_left_out = 0;
  std::vector<std::vector<Point>> mem_free, cma_free;  ///< a line for each node in each visit
  std::vector<Point> failures;
};

MemoryPlot plot_memory(const ReportData& report_data);

}  // namespace krepro
