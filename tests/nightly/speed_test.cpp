#include "nightly/speed.hpp"

#include <random>

#include "nightly/agenda.hpp"
#include "nightly/news.hpp"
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

TEST(NightlySpeed, ANewDriverOrNcclIsComparedWithTheNodesOwn) {
  const auto grade_of = [](JobKind kind, const std::string& name, double value) {
    Nights nights(1);
    nights[0].jobs = {{.results = {pass_at("7.0.0-1", 99)}},
                      {.kind = JobKind::baseline, .results = {pass_at("own kernel, NCCL 1", 24)}},
                      {.kind = kind, .version = "2", .results = {pass_at(name, value)}}};
    doubt_slower_results(nights[0].jobs[2], nights);
    return nights[0].jobs[2].results[0].grade;
  };
  for (const auto& [kind, name] : {std::pair(JobKind::driver, "own kernel, driver 2, NCCL 1"),
                                   std::pair(JobKind::nccl, "own kernel, NCCL 2")}) {
    EXPECT_EQ(grade_of(kind, name, 12), Grade::inconclusive) << name;
    EXPECT_EQ(grade_of(kind, name, 23), Grade::pass) << name;
  }
}

TEST(NightlySpeed, AMatrixWithoutTheNodesAsTheyAreGetsThatRunBeforeANewDriver) {
  const Config config{"m.toml", "nodes = 'a'\nmatrix.cmdline = 'x'"};
  const Settings settings = read_settings(config, {});
  const auto jobs = plan_agenda(settings, {"6.17.0-1", "580.1.1", {}, {"580.2.1"}}, {});
  ASSERT_THAT(jobs, SizeIs(3));
  EXPECT_EQ(jobs[1].kind, JobKind::baseline);
  EXPECT_FALSE(plans_for(jobs[1], config, {}).at(0).reboots());
  EXPECT_THAT(plan_agenda(settings, {"6.17.0-1", "580.1.1"}, {}), SizeIs(1));
}

}  // namespace
}  // namespace krepro
