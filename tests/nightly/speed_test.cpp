#include "nightly/speed.hpp"

#include <random>

#include "nightly/agenda.hpp"
#include "nightly/news.hpp"
#include "nightly/night_history.hpp"
#include "nightly/results.hpp"
#include "tests/planners/compare/compared_runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

NightResult pass_at(const std::string& name, double value, Better better = Better::higher) {
  return {name, Grade::pass, "", {{"allreduce", value, "GB/s", better}}};
}

/// Each is judged in its turn.
Nights nights_at(const std::vector<double>& values, Better better = Better::higher,
                 Nights nights = {}) {
  for (const double value : values) {
    nights.push_back({.state = NightState::tested,
                      .jobs = {{.run = "1", .results = {pass_at("own kernel", value, better)}}}});
    doubt_slower_results(nights.back().jobs[0], nights);
  }
  return nights;
}

TEST(NightlySpeed, ASlowerNightIsInconclusiveAndNewsAndNoBaseline) {
  const Nights nights = nights_at({24, 23, 24.5, 12});
  EXPECT_EQ(nights.back().grade(), Grade::inconclusive);
  EXPECT_THAT(news_of(nights), ElementsAre(HasSubstr("50% slower than the 23.8 of 3 good nights")));
  EXPECT_EQ(nights_at({12, 12, 12, 12}, Better::higher, nights).back().grade(),
            Grade::inconclusive);
  EXPECT_EQ(nights_at({24, 0}).back().grade(), Grade::inconclusive);
  EXPECT_THAT(news_of(nights_at({24, 12})), ElementsAre(HasSubstr("too few to show their spread")));

  Nights after_a_doubt = nights_at({24, 24, 12});
  after_a_doubt[1].jobs[0].results[0].grade = Grade::inconclusive;
  EXPECT_THAT(news_of(after_a_doubt), ElementsAre(HasSubstr("slower")));
}

TEST(NightlySpeed, ItTakesALossBothLargeAndBeyondTheSpreadInTheFiguresOwnDirection) {
  EXPECT_EQ(nights_at({24, 24, 24, 21}).back().grade(), Grade::pass);
  EXPECT_EQ(nights_at({24, 24, 24, 20}).back().grade(), Grade::inconclusive);
  EXPECT_EQ(nights_at({18, 24, 32, 18}).back().grade(), Grade::pass);
  EXPECT_EQ(nights_at({24, 48}).back().grade(), Grade::pass);
  EXPECT_EQ(nights_at({24, 48}, Better::lower).back().grade(), Grade::inconclusive);
  EXPECT_EQ(nights_at({24, 12}, Better::lower).back().grade(), Grade::pass);
}

TEST(NightlySpeed, NoiseOfAFewPercentSeldomRaisesADoubt) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> speed(3, 0.05);
  std::vector<double> values(500);
  std::ranges::generate(values, [&] { return speed(random); });
  EXPECT_LE(std::ranges::count(nights_at(values), Grade::inconclusive, &Night::grade), 5);
}

TEST(NightlySpeed, AnAcceptedNightIsTheNewBaseline) {
  Nights nights = nights_at({24, 24, 24, 12});
  nights.back().speed_accepted = true;
  EXPECT_EQ(nights_at({12}, Better::higher, nights).back().grade(), Grade::pass);
  EXPECT_EQ(nights_at({8}, Better::higher, nights).back().grade(), Grade::inconclusive);
}

TEST(NightlySpeed, ANewDriverOrNcclIsComparedWithWhatTheNodesRun) {
  const Config config{
      "m.toml",
      "nodes = ['a', 'b']\n[matrix]\nkernel = '7.0.1'\ncmdline = 'x'\nnccl = ['2.30.7', '2.28.9']"};
  const auto sides_of = [&](JobKind kind, const std::string& version) {
    const RunPlan plan = plans_for({kind, version}, config, {}).at(0);
    std::string text;
    for (const Side side : {kBaselineSide, kCandidateSide}) {
      const CellSpec cell = plan.comparison()->cell_of(side, plan);
      text += row_name(cell, cell.nccl) + ';';
    }
    return text;
  };
  EXPECT_EQ(sides_of(JobKind::driver, "580.2.1"),
            "own kernel, NCCL 2.30.7;own kernel, driver 580.2.1, NCCL 2.30.7;");
  EXPECT_EQ(sides_of(JobKind::nccl, "2.31.2"), "own kernel, NCCL 2.30.7;own kernel, NCCL 2.31.2;");
}

TEST(NightlySpeed, AReleaseMustPassAndBeNoWorseAndTheHistoryPlotsItsFigures) {
  const auto night_with = [](const SceneSpoiler& spoil) {
    Night night{.jobs = {{.kind = JobKind::driver, .version = "2", .run = "1"}}};
    take_results(night.jobs[0], play_probed(comparison_plan(), spoil));
    return night;
  };
  const auto grade_of = [](const Night& night) { return night.jobs[0].results.at(0).grade; };
  EXPECT_EQ(grade_of(night_with(on_new([](ProbedScene&) {}))), Grade::pass);
  EXPECT_EQ(grade_of(night_with([](const BootTarget&, std::size_t, ProbedScene& scene) {
              scene.set(BufferKind::held, {Scene::enomem()});
            })),
            Grade::fail)
      << "though it is no worse";
  const Night slow = night_with(on_new([](ProbedScene& scene) { scene.slow_the_sweep(2); }));
  EXPECT_EQ(grade_of(slow), Grade::fail);
  EXPECT_THAT(render_history_page({slow}), AllOf(HasSubstr("sweep: latency at 8 bytes, us"),
                                                 HasSubstr("new: 4.04 us, against 2.02")));
}

TEST(NightlySpeed, AProbesFiguresArePlottedButOneBootDoesNotJudgeThem) {
  RunPlan plan = comparison_plan();
  plan.goal = Grid();
  plan.listed_targets = {{"new", ""}};
  Nights nights;
  for (const double times : {1, 1, 1, 3}) {
    nights.push_back({.state = NightState::tested, .jobs = {{.run = "1"}}});
    take_results(
        nights.back().jobs[0],
        play_probed(plan, on_new([&](ProbedScene& scene) { scene.slow_the_sweep(times); })));
    doubt_slower_results(nights.back().jobs[0], nights);
  }
  EXPECT_EQ(nights.back().grade(), Grade::pass);
  EXPECT_THAT(render_history_page(nights),
              HasSubstr("new: sweep: latency at 8 bytes. Latest: 6 us"));
}

}  // namespace
}  // namespace krepro
