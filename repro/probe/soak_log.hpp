// A soak's time, cut into slices, and the figures that come of them.
#pragma once

#include "accounts.hpp"
#include "stopwatch.hpp"

namespace repro {

inline Option soak_time_option(std::chrono::seconds& time) {
  return {"seconds", "N", "how long it lasts (30)",
          [&time](const auto& text) { time = std::chrono::seconds(parse_number(text, 1, 86400)); }};
}

/// Ranks meet after each slice, so a slice has to end well within the timeout.
struct Slices {
  Slices(Clock::duration time, Clock::duration timeout)
      : count(static_cast<std::size_t>(
            std::max<Clock::rep>(16, time / std::min<Clock::duration>(timeout / 4, 5s)))),
        length(time / static_cast<Clock::rep>(count)) {}

  std::size_t count;
  Clock::duration length;
};

/// One quantity, with a value for each slice.
class Trace {
 public:
  explicit Trace(Figure figure) : figure_(std::move(figure)) {}

  void add(double value) { values_.push_back(value); }

  /// Its mean over the whole soak and over the last quarter, and a line to draw.
  std::vector<Figure> figures(std::chrono::seconds time) const {
    constexpr std::size_t kMaxPoints = 48;
    const std::size_t count = values_.size(), points = std::min(count, kMaxPoints);
    if (count == 0) return {};
    std::vector<Figure> all = {mean_of(0, count), mean_of(count * 3 / 4, count)};
    all.back().name += " at the end";
    for (std::size_t i = 1; i <= points; ++i) {
      all.push_back(mean_of(count * (i - 1) / points, count * i / points));
      all.back().second = seconds_in(time) * static_cast<double>(i) / static_cast<double>(points);
    }
    return all;
  }

 private:
  Figure mean_of(std::size_t first, std::size_t end) const {
    Figure mean = figure_;
    mean.value = 0;
    for (std::size_t i = first; i < end; ++i)
      mean.value += values_[i] / static_cast<double>(end - first);
    return mean;
  }

  Figure figure_;
  std::vector<double> values_;
};

/// Each rank has its own account. The rate and the longest pause are of all, so one reports them.
inline void record_soak(RankContext& context, const Account& account, const Trace& rate,
                        std::chrono::seconds time, Clock::duration pause) {
  record(context, {account.close("memory lost")});
  if (context.rank() != 0) return;
  record(context, rate.figures(time));
  record(context, {{"longest pause", "s", Better::lower, seconds_in(pause), {}, {}, 0.5}});
}

}  // namespace repro
