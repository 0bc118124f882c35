#include "planners/requests/verify_config.hpp"
#include "tests/planners/compare/compared_runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::vector<std::string> commands_of(Side side, const RunPlan& plan) {
  std::vector<std::string> commands;
  for (const std::size_t i : tests_of(side, plan, *plan.comparison())) {
    const TestSpec test = plan.tests().at(i);
    commands.emplace_back(trim(test.name() + ' ' + test.nccl));
  }
  return commands;
}

TEST(CompareConfig, OnlyTheCandidateGetsTheArgumentsDriverAndNccl) {
  const RunPlan plan = plan_comparison(
      std::nullopt,
      {.cmdlines = {"x=1"}, .nccls = {"2.31.2"}, .nodes = {"a", "b"}, .drivers = {"580.1.2"}},
      {.soak = 10min});
  const Comparison& asked = *plan.comparison();
  EXPECT_TRUE(asked.cell_of(kBaselineSide, plan).is({.nccl = "system"}));
  EXPECT_TRUE(asked.cell_of(kCandidateSide, plan).is({"", "x=1", "580.1.2", "2.31.2"}));
  EXPECT_THAT(commands_of(kCandidateSide, plan),
              ElementsAre("devices", "load-path", "sweep", "soak", "ledger", "nccl-sweep 2.31.2",
                          "nccl-soak 2.31.2", "reg-mr", "reg-mr", "fabric", "allreduce 2.31.2",
                          "graph 2.31.2"));
  EXPECT_THAT(commands_of(kBaselineSide, plan),
              AllOf(SizeIs(12), testing::Contains("graph system")));
  EXPECT_EQ(plan.tests().back().option("seconds"), "600");
}

TEST(CompareConfig, AFileKeepsItsOwnTestsAndMayChooseItsProbes) {
  const auto tests_with = [](const std::string& text) {
    return commands_of(kBaselineSide, plan_comparison(Config{"m.toml", "nodes = 'a'\n" + text},
                                                      {.kernels = {"7.0.1"}}, {}));
  };
  EXPECT_THAT(tests_with("tests = []\n[[test]]\nname = 'soak'\ncommand = 'x'"),
              ElementsAre("devices", "load-path", "sweep", "ledger", "soak"));
  EXPECT_THAT(tests_with("tests = ['ledger']"), ElementsAre("ledger"));
}

TEST(CompareConfig, MistakesAreRefusedWithTheirRemedy) {
  const TempDir dir;
  const std::string image = dir.write("image", bzimage_header("7.0.0"));
  const auto refusal = [](const PlanOverrides& overrides, const CompareOptions& options = {}) {
    return error_from([&] { plan_comparison(std::nullopt, overrides, options); });
  };
  EXPECT_THAT(refusal({.qemu_kernels = {image}}), HasSubstr("Add --baseline IMAGE"));
  EXPECT_THAT(refusal({.qemu_kernels = {image, image}}), HasSubstr("after --baseline"));
  EXPECT_THAT(refusal({.nodes = {"a"}}), HasSubstr("needs a candidate"));
  EXPECT_THAT(refusal({.nodes = {"a"}, .kernels = {"7.0.1"}}, {.accepted = {" "}}),
              HasSubstr("would accept too much"));
}

TEST(CompareConfig, VerifyComparesRealMachinesWithHomeAndCommitsNoCudaMemoryForIt) {
  const RunPlan plan =
      plan_verification(Config{"m.toml", "nodes = 'a'\npressure.kinds = ['ballast', 'cuda']"},
                        {.kernels = {"7.0.1"}}, {});
  EXPECT_TRUE(plan.comparison()->cell_of(kBaselineSide, plan).is({}));
  EXPECT_TRUE(plan.comparison()->cell_of(kCandidateSide, plan).is({"7.0.1"}));
  EXPECT_THAT(commands_of(kCandidateSide, plan),
              ElementsAre("devices", "load-path", "sweep", "soak", "ledger", "reg-mr"));
}

TEST(CompareConfig, ComparingAgainKeepsTheSidesAndTheNamedTests) {
  RunPlan earlier = comparison_plan();
  earlier.stored_tests = earlier.tests();
  const RunPlan again = plan_comparison_again(earlier, {.tests = {"ledger"}}, {});
  EXPECT_EQ(again.targets(), earlier.targets());
  EXPECT_THAT(commands_of(kCandidateSide, again), ElementsAre("ledger"));
  EXPECT_THAT(error_from([&] { plan_comparison_again(earlier, {.tests = {"legder"}}, {}); }),
              HasSubstr("'ledger'"));
}

}  // namespace
}  // namespace krepro
