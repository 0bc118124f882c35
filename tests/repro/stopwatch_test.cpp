#include "repro/probe/stopwatch.hpp"

#include <gtest/gtest.h>

#include <random>

namespace repro {
namespace {

TEST(Stopwatch, OtherWorkOnTheCpuLeavesAShortOperationsFigureAlone) {
  constexpr Clock::duration kSlice = 3ms;
  std::mt19937_64 random(1);
  for (const int rivals : {0, 1, 6}) {
    for (const Clock::duration each : {200ns, 6'000ns, 900'000ns}) {
      const auto run = [&](std::size_t count) {
        const Clock::duration work = each * static_cast<int>(count);
        const auto into_slice = kSlice * static_cast<int>(random() % 100) / 100;
        return work + (into_slice + work) / kSlice * rivals * kSlice;
      };
      EXPECT_NEAR(measure({{latency_of("work"), run}}).at(0).value, seconds_in(each) * 1e6, 1e-6)
          << rivals << " rivals";
    }
  }
}

TEST(Stopwatch, ASlowOperationIsTimedOnlyTwice) {
  std::size_t done = 0;
  measure({{latency_of("work"), [&](std::size_t count) { return done += count, 2s; }}});
  EXPECT_EQ(done, 2);
}

}  // namespace
}  // namespace repro
