// The probes that need no RDMA device, on loopback with the stand-ins.
#include "tests/support/ranks.hpp"

namespace krepro {
namespace {

/// By name, and size if it has one; without the points that are only drawn.
std::map<std::string, double> figures_in(const Json& trial) {
  std::map<std::string, double> figures;
  for (const Json& each : trial.at("figures")) {
    const std::string size = each.at("bytes").is_null() ? "" : ' ' + each.at("bytes").dump();
    if (each.at("second").is_null())
      figures[each.at("name").get<std::string>() + size] = each.at("value");
  }
  return figures;
}

TEST(Probes, TheNcclSweepTimesEachSize) {
  Ranks ranks(quick("nccl-sweep", {"--longest=100K"}));
  const auto timed = [](const char* name) { return testing::Pair(name, testing::Gt(0)); };
  EXPECT_THAT(figures_in(ranks.start_rest().trial(0)),
              ElementsAre(timed("AllReduce bandwidth 102400"), timed("AllReduce latency 32768"),
                          timed("AllReduce latency 4096"), timed("AllReduce latency 512"),
                          timed("AllReduce latency 64"), timed("AllReduce latency 8")));
}

TEST(Probes, TheNcclSoakFollowsTheGpusClockAndChecksItsSums) {
  Ranks ranks(quick("nccl-soak", {"--seconds=1"}));
  const std::map<std::string, double> figures = figures_in(ranks.start_rest().trial(0));
  EXPECT_GT(figures.at("collectives"), 0);
  EXPECT_EQ(figures.at("GPU clock"), 1150);
  EXPECT_EQ(figures.at("GPU clock at the end"), 550);
  EXPECT_EQ(figures.at("GPU temperature"), 70);

  Ranks worn(quick("nccl-soak", {"--seconds=1"}));
  const Json trial = worn.start_rest({{"STAND_IN_FAULT", "wears-out"}}).trial(0);
  EXPECT_EQ(trial.at("error"), "a wrong sum");
  EXPECT_EQ(trial.at("stage"), "soak");
}

}  // namespace
}  // namespace krepro
