// Times operations on a machine that may be busy.
//
// Other work only ever slows an operation down, and it comes in bursts. So the operations take
// turns at rounds that are shorter than a scheduler's time slice, and each one's best round is its
// figure.
#pragma once

#include "probe.hpp"

namespace repro {

struct Timed {
  /// Its value is what one operation does, in its unit's numerator. For a time, it is unused.
  Figure figure;
  /// Does it `count` times, and returns how long that took.
  std::function<Clock::duration(std::size_t count)> run;
};

inline Figure latency_of(std::string name, std::optional<std::size_t> bytes = {}) {
  return {std::move(name), "us", Better::lower, 0, bytes};
}

inline Figure bandwidth_of(std::string name, std::size_t each,
                           std::optional<std::size_t> bytes = {}) {
  return {std::move(name), "MB/s", Better::higher, static_cast<double>(each) / 1e6, bytes};
}

inline Figure rate_of(std::string name, std::size_t each, std::optional<std::size_t> bytes = {}) {
  return {std::move(name), "per s", Better::higher, static_cast<double>(each), bytes};
}

inline Clock::duration time_of(const auto& work) {
  const auto start = Clock::now();
  work();
  return Clock::now() - start;
}

/// For an operation that needs nothing done before or after it.
inline auto repeating(auto once) {
  return [once](std::size_t count) {
    return time_of([&] {
      for (std::size_t i = 0; i < count; ++i) once();
    });
  };
}

/// A slow operation gets fewer rounds.
inline bool is_enough(int rounds, Clock::duration spent) {
  return (rounds >= 7 && spent > 150ms) || (rounds >= 2 && spent > 1500ms);
}

inline std::vector<Figure> measure(const std::vector<Timed>& operations) {
  constexpr Clock::duration kRound = 1ms;
  constexpr int kMostRounds = 100;
  struct Progress {
    std::size_t count = 1;
    double best = std::numeric_limits<double>::max();
    Clock::duration spent{};
  };
  std::vector<Progress> progress(operations.size());
  for (int round = 0; round < kMostRounds; ++round) {
    for (std::size_t i = 0; i < operations.size(); ++i) {
      auto& [count, best, spent] = progress[i];
      if (is_enough(round, spent)) continue;
      Clock::duration took = operations[i].run(count);
      while (took < kRound / 2) {
        count *= static_cast<std::size_t>(std::min<Clock::rep>(kRound / (took + 1ns), 16));
        took = operations[i].run(count);
      }
      spent += took;
      best = std::min(best, seconds_in(took) / static_cast<double>(count));
    }
  }
  std::vector<Figure> figures(operations.size());
  for (std::size_t i = 0; i < operations.size(); ++i) {
    Figure& figure = figures[i] = operations[i].figure;
    figure.value =
        figure.better == Better::lower ? progress[i].best * 1e6 : figure.value / progress[i].best;
  }
  return figures;
}

inline void record(RankContext& context, const std::vector<Figure>& figures) {
  std::ranges::copy(figures, std::back_inserter(context.trial().figures));
}

}  // namespace repro
