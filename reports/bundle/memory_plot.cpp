#include "reports/bundle/memory_plot.hpp"

namespace krepro {
namespace {

constexpr double kSize = 1000;

/// In microseconds and KiB, until they are placed.
struct Trace {
  std::vector<Point> mem_free, cma_free, failures;
};

void add(std::vector<Point>& points, std::chrono::microseconds time,
         std::optional<std::int64_t> kib) {
  if (kib) points.push_back({static_cast<double>(time.count()), static_cast<double>(*kib)});
}

Trace trace_node(const RunFolder& folder, const Visit& visit, std::size_t rank) {
  const StoredNode node = load_node(folder, visit.step.visit, rank);
  Trace trace;
  const auto take = [&](const Snapshot& snapshot) {
    add(trace.mem_free, snapshot.time_us, snapshot.memory.kib("MemFree"));
    add(trace.cma_free, snapshot.time_us, snapshot.memory.kib("CmaFree"));
  };
  take(node.state.snapshot);
  for (const BatchSnapshot& each : node.snapshots) take(each.snapshot);
  if (trace.mem_free.empty()) return trace;
  for (const TestResults& results : visit.tests) {
    for (const Batch& batch : results.nodes.at(rank).batches) {
      for (const Trial& trial : batch.trials) {
        if (!is_failure(trial.outcome)) continue;
        // A node that died gave no time, and most tests give no counters: the last reading stands
        // in.
        const double time = trial.ended_us.count() > 0 ? static_cast<double>(trial.ended_us.count())
                                                       : trace.mem_free.back().x;
        const auto next = std::ranges::upper_bound(trace.mem_free.begin() + 1, trace.mem_free.end(),
                                                   time, {}, &Point::x);
        trace.failures.push_back({time, std::prev(next)->y});
      }
    }
  }
  return trace;
}

}  // namespace

MemoryPlot plot_memory(const ReportData& report_data) {
  constexpr std::size_t kMaxVisits = 48;
  constexpr double kMargin = 0.06;
  MemoryPlot plot;
  std::vector<const Visit*> visits;
  double top_kib = 1;
  for (const Visit& visit : report_data.record.history.visits()) {
    if (!visit.boot || visit.boot->nodes.empty()) continue;
    visits.push_back(&visit);
    for (const Observed& node : visit.boot->nodes)
      top_kib = std::max(top_kib, static_cast<double>(node.mem_total_kib.value_or(0)));
  }
  plot.visits_left_out = visits.size() - std::min(visits.size(), kMaxVisits);
  visits.resize(visits.size() - plot.visits_left_out);
  plot.top_bytes = static_cast<std::uint64_t>(top_kib) * kKiB;
  for (const Visit* visit : visits) {
    for (std::size_t rank = 0; rank < visit->boot->nodes.size(); ++rank) {
      Trace trace = trace_node(report_data.folder, *visit, rank);
      if (trace.mem_free.empty()) continue;
      const double start = trace.mem_free.front().x;
      const double length = std::max(trace.mem_free.back().x - start, 1.0);
      for (std::vector<Point>* points : {&trace.mem_free, &trace.cma_free, &trace.failures}) {
        for (Point& point : *points) {
          const double within =
              kMargin + (1 - 2 * kMargin) * std::clamp((point.x - start) / length, 0.0, 1.0);
          point = {kSize * (static_cast<double>(plot.visits.size()) + within) /
                       static_cast<double>(visits.size()),
                   kSize * (1 - point.y / top_kib)};
        }
      }
      plot.mem_free.push_back(trace.mem_free);
      plot.cma_free.push_back(trace.cma_free);
      std::ranges::copy(trace.failures, std::back_inserter(plot.failures));
    }
    plot.visits.push_back(visit->step.visit);
  }
  return plot;
}

}  // namespace krepro
