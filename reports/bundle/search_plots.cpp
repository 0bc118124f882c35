#include "reports/bundle/search_plots.hpp"

#include <fmt/format.h>

#include "planners/bisect/model/measured/boot_figures.hpp"
#include "reports/render/search_report.hpp"

namespace krepro {
namespace {

double across(const Stage& stage, std::size_t candidate) {
  return 1000 * static_cast<double>(candidate) / static_cast<double>(stage.probes.size() - 1);
}

/// The boots run down, in the order that they were made.
Data plot_of_failures(const Stage& stage) {
  const std::vector<BootCounts>& boots = stage.evidence.boots;
  const auto mark = [&](const BootCounts& boot) {
    const double down = 1000 * (static_cast<double>(&boot - boots.data()) + 0.5) /
                        static_cast<double>(boots.size());
    return Object{{"at", fmt::format("{:.1f},{:.1f}", across(stage, boot.candidate), down)},
                  {"kind", boot.failures > 0 ? "failure" : "passed"},
                  {"title", text_of(fmt::format("{}: {} of {} failed", stage.names[boot.candidate],
                                                boot.failures, boot.trials))}};
  };
  return Object{{"top", "boot 1"},
                {"bottom", std::to_string(boots.size())},
                {"marks", list_of(boots, mark)},
                {"line", list_of(boots, mark)}};
}

/// Each boot is a mark at its median, with a whisker over its trials. A line joins the candidates.
Data plot_of_figures(const Stage& stage, const NamedFigure& measured) {
  std::vector<BootCounts> boots = stage.evidence.boots;
  std::erase_if(boots, [](const BootCounts& boot) { return boot.values.empty(); });
  double low = INFINITY, high = -HUGE_VAL;
  for (const BootCounts& boot : boots)
    low = std::min(low, std::ranges::min(boot.values)),
    high = std::max(high, std::ranges::max(boot.values));
  const auto at = [&](std::size_t candidate, double value) {
    return fmt::format("{:.1f},{:.1f}", across(stage, candidate),
                       high > low ? 1000 * (high - value) / (high - low) : 500);
  };
  const auto mark = [&](const BootCounts& boot) {
    const auto [least, most] = std::ranges::minmax(boot.values);
    const double median = median_of(boot.values);
    return Object{
        {"at", at(boot.candidate, median)},
        {"kind", "measured"},
        {"whisker", at(boot.candidate, least) + ' ' + at(boot.candidate, most)},
        {"title", text_of(fmt::format("{}: {} in {}", stage.names[boot.candidate],
                                      measured.show(median), count_of(boot.trials, "trial")))}};
  };
  kainjow::mustache::list line;
  for (const std::size_t candidate : stage.evidence.tried()) {
    if (const auto medians = medians_of_boots(stage, candidate); !medians.empty())
      line.emplace_back(Object{{"at", at(candidate, median_of(medians))}});
  }
  return Object{
      {"top", show_amount(boots.empty() ? 0 : high, "")},
      {"bottom", show_amount(boots.empty() ? 0 : low, "")},
      {"marks", list_of(boots, mark)},
      {"line", line},
      {"measured", text_of(measured.subject() +
                           (measured.figure.unit.empty() ? "" : ", " + measured.figure.unit))}};
}

}  // namespace

Data plots_of(const SearchState& state) {
  return list_of(state.stages, [&](const Stage& stage) {
    const auto& measured = state.log.measured;
    Data plot = measured ? plot_of_figures(stage, *measured) : plot_of_failures(stage);
    plot.set("subject", stage.subject);
    plot.set("first", text_of(stage.names.front()));
    plot.set("last", text_of(stage.names.back()));
    if (stage.assessment.conclusion == Conclusion::culprit)
      plot.set("culprit", fmt::format("{:.1f}", across(stage, stage.leader())));
    return plot;
  });
}

}  // namespace krepro
