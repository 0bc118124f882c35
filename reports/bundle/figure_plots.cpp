#include "reports/bundle/figure_plots.hpp"

#include <fmt/format.h>

#include <boost/math/statistics/univariate_statistics.hpp>

#include "planners/compare/losses.hpp"

namespace krepro {
namespace {

using Series = std::vector<const FigureResult*>;

/// From values to the plot's 0 to 1000.
struct Scale {
  bool is_logarithmic = false;
  double low = 0, high = 1;

  double place(double value) const {
    if (high <= low) return 500;
    return is_logarithmic ? 1000 * std::log(std::max(value, low) / low) / std::log(high / low)
                          : 1000 * (value - low) / (high - low);
  }
  double middle() const { return is_logarithmic ? std::sqrt(low * high) : (low + high) / 2; }
};

double position_of(const FigureResult* point) {
  return point->figure.second.value_or(static_cast<double>(point->figure.bytes.value_or(1)));
}

Data draw_side(const Series& series, Side side, const Scale& across, const Scale& up) {
  std::string line, upper, lower;
  for (const FigureResult* point : series) {
    std::vector<double> values = point->values[side];
    if (values.empty()) continue;
    const auto at = [&](double value) {
      return fmt::format("{:.0f},{:.0f} ", across.place(position_of(point)),
                         1000 - up.place(value));
    };
    line += at(boost::math::statistics::median(values));
    upper += at(std::ranges::max(values));
    lower.insert(0, at(std::ranges::min(values)));
  }
  return Object{{"side", side == kBaselineSide ? "baseline" : "candidate"},
                {"line", line},
                {"band", upper + lower}};
}

Data draw_series(Series series, bool is_worse) {
  std::ranges::sort(series, {}, position_of);
  Figure figure = series.front()->figure;
  const bool is_sweep = figure.bytes.has_value();
  std::vector<double> all;
  for (const FigureResult* point : series) {
    for (const auto& values : point->values) std::ranges::copy(values, std::back_inserter(all));
  }
  const auto [least, most] = std::ranges::minmax(all);
  // Only what spans several sizes of figure leaves zero out.
  const bool is_wide = is_sweep && least > 0 && most > 10 * least;
  const Scale up{is_wide, is_wide ? least : 0, most};
  const Scale across{is_sweep, is_sweep ? position_of(series.front()) : 0,
                     position_of(series.back())};
  const auto label = [&](double position) {
    return is_sweep ? exact_size(static_cast<std::uint64_t>(position)) + 'B'
                    : show_amount(position, "s");
  };
  figure.bytes.reset();
  return Object{
      {"title",
       text_of(fmt::format("{}, {}", figure_title(series.front()->tested, figure), figure.unit))},
      {"is_worse", is_worse},
      {"top", show_amount(up.high, "")},
      {"middle", show_amount(up.middle(), "")},
      {"bottom", show_amount(up.low, "")},
      {"first", label(across.low)},
      {"last", label(across.high)},
      {"sides", kainjow::mustache::list{draw_side(series, kBaselineSide, across, up),
                                        draw_side(series, kCandidateSide, across, up)}}};
}

}  // namespace

Data plots_of(const CompareState& state) {
  using Name = std::pair<std::string, std::string>;
  std::map<Name, Series> all;
  std::set<Name> worse;
  for (const FigureResult& each : state.figures) {
    const Name name = {case_title(each.tested), each.figure.name};
    if (each.figure.bytes || each.figure.second) all[name].push_back(&each);
    if (each.standing == Standing::worse) worse.insert(name);
  }
  kainjow::mustache::list plots;
  for (const auto& [name, series] : all) {
    if (series.size() > 1) plots.push_back(draw_series(series, worse.contains(name)));
  }
  return plots.empty() ? Data(false) : Data(Object{{"plots", plots}});
}

}  // namespace krepro
