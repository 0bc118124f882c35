// What a night may boot with nobody there, and what it says of all that it left untested.
#include "base/json.hpp"
#include "nightly/agenda.hpp"
#include "nightly/boot_risk.hpp"
#include "nightly/news.hpp"
#include "nightly/night_history.hpp"
#include "nightly/results.hpp"
#include "nightly/retry.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

using testing::Key;

const std::string kTwoNodes = "nodes = ['a', 'b']\n";
const std::string kBothCanBeCycled = "[ssh.power_cycle]\na = 'true'\nb = 'true'\n";

RunPlan surveyed_plan(const std::string& text) {
  RunPlan plan = RunPlan{make_plan(Config{"m.toml", text}, {})};
  plan.home_driver = "580.1.1";
  return plan;
}

Night night_with_a_pass() {
  return {.state = NightState::tested, .jobs = {{.run = "1", .results = {{"cell", Grade::pass}}}}};
}

TEST(Unattended, OnlyHomeIsBootedUnlessEveryNodeCanBeCycledOrTheOwnerOptedIn) {
  const std::string matrix =
      "[matrix]\nkernel = ['6.17.0-1', '7.0.0-2']\ncmdline = ['', 'x']\n"
      "driver = ['580.1.1', '580.2.1']\n";
  const auto risky = [&](const std::string& power, const std::string& controller, bool opted_in) {
    return too_risky(surveyed_plan(kTwoNodes + matrix + power),
                     {controller, "6.17.0-1", {}, opted_in});
  };
  const auto all_but_home = ElementsAre(Key(1), Key(2), Key(3), Key(4), Key(5), Key(6), Key(7));
  EXPECT_THAT(risky("", "", false), all_but_home);
  EXPECT_THAT(risky("[ssh.power_cycle]\na = 'true'\n", "", false), all_but_home);
  EXPECT_THAT(risky(kBothCanBeCycled, "b", false), all_but_home)
      << "b would hang with krepro on it";
  EXPECT_THAT(risky(kBothCanBeCycled, "b", false)[1],
              AllOf(HasSubstr("power of b after"), HasSubstr("--boot-without-power-cycle")));
  EXPECT_THAT(risky(kBothCanBeCycled, "", false), IsEmpty());
  EXPECT_THAT(risky("", "b", true), IsEmpty());
  EXPECT_THAT(too_risky(small_plan({"x"}), {}), IsEmpty()) << "a guest needs nobody";

  EXPECT_FALSE(parse_json(R"({"settings": {}})").get<Schedule>().settings.boot_without_power_cycle);
  EXPECT_TRUE(read_settings(Config{"m.toml", "nightly.boot_without_power_cycle = true"}, {})
                  .nightly.boot_without_power_cycle);
}

TEST(Unattended, ACombinationIsProvedOnlyByItsOwnLatestBootOnTheSameNodes) {
  RunPlan plan = surveyed_plan(kTwoNodes + "matrix.cmdline = ['x', 'y']");
  const auto run_in_which_fails = [&](std::size_t cell) {
    RunRecord record = record_of(plan);
    std::vector<Scene> scenes = {Scene(plan, 0), Scene(plan, 1)};
    scenes[cell].boot = {.fault = NodeFault{FaultKind::lab_error, "", true}};
    play(record, scenes);
    return record;
  };
  Unattended night{.home_release = "7.0.0"};
  night.history.learn({.nodes = {"a", "b", "c"}}, run_in_which_fails(1));
  night.history.learn({.nodes = {"a", "b"}, .config = "/another"}, run_in_which_fails(1));
  EXPECT_THAT(too_risky(plan, night), ElementsAre(Key(0), Key(1)));
  night.history.learn({.nodes = {"b", "a"}}, run_in_which_fails(1));
  EXPECT_THAT(too_risky(plan, night), ElementsAre(Key(1)));
  night.history.learn(plan.ssh, run_in_which_fails(0));
  EXPECT_THAT(too_risky(plan, night), ElementsAre(Key(0)));

  EXPECT_THAT(too_risky(plan, {"", "7.0.1", night.history}), SizeIs(2)) << "their kernel is new";
  plan.home_driver = "580.2.1";
  EXPECT_THAT(too_risky(plan, night), SizeIs(2)) << "their driver is new";
}

TEST(Unattended, WhatIsWithheldIsNotBootedAndSpoilsTheNight) {
  const Config config{"m.toml", kTwoNodes + "matrix.cmdline = ['', 'x']"};
  Night night = night_with_a_pass();
  RunPlan matrix = plans_for(night.jobs[0], config, {}).at(0);
  withhold(night.jobs[0], matrix, too_risky(matrix, {.home_release = "7.0.0"}));
  RunRecord record = record_of(matrix);
  play(record, {Scene(matrix), Scene(matrix)});
  EXPECT_THAT(record.history.visits(), SizeIs(1));
  take_results(night.jobs[0], record);
  EXPECT_EQ(night.jobs[0].results.at(0).grade, Grade::pass);
  EXPECT_EQ(night.grade(), Grade::inconclusive);
  EXPECT_THAT(news_of({night}), ElementsAre(HasSubstr("own kernel x: not tested (it has never")));

  for (NightJob job :
       {NightJob{JobKind::kernel, "7.0.1", {""}}, NightJob{JobKind::driver, "580.2.1"}}) {
    RunPlan plan = plans_for(job, config, {}).at(0);
    // A verification goes whole or not at all.
    const Unattended knows_one{"", "7.0.0", {{{"7.0.1", ""}}}};
    EXPECT_THAT(error_from([&] { withhold(job, plan, too_risky(plan, knows_one)); }),
                HasSubstr("never booted"));
  }
}

TEST(Unattended, ARefusedReleaseSpoilsEachNightAndIsNewsOnceForEachReason) {
  for (const JobKind kind : {JobKind::kernel, JobKind::driver, JobKind::nccl}) {
    Night night = night_with_a_pass();
    night.jobs.push_back({.kind = kind, .results = {{"new", Grade::skipped, "apt lacks it"}}});
    EXPECT_EQ(night.grade(), Grade::inconclusive);
    EXPECT_THAT(render_junit(night), HasSubstr(R"(errors="1")"));
    EXPECT_THAT(news_of({night}), ElementsAre("new: not tested (apt lacks it)"));
    const Night busy{.state = NightState::skipped};
    EXPECT_THAT(news_of({night, busy, night}), IsEmpty());
    Night later = night;
    later.jobs[1].results[0].reason = "/boot is full";
    EXPECT_THAT(news_of({night, later}), ElementsAre(HasSubstr("/boot is full")));
  }
  Night night = night_with_a_pass();
  night.jobs[0].results.push_back({"a cell that cannot exist", Grade::skipped});
  EXPECT_EQ(night.grade(), Grade::pass);
}

TEST(Unattended, AKernelThatDidNotComeBackWaitsForTheOwnerWhoIsToldHowToRetry) {
  const Config config{"m.toml", kTwoNodes};
  const Published published{"6.17.0-1", "", {"7.0.0-2"}};
  for (const Grade grade : {Grade::inconclusive, Grade::broken}) {
    Nights nights = {night_with_a_pass()};
    const NightJob wanted = plan_agenda({}, published, {}).at(1);
    NightJob& job = nights[0].jobs.emplace_back(wanted);
    job.run = "2";
    job.results = {{"7.0.0-2", grade}};
    job.unbootable = {{"7.0.0-2", "kho=on"}};
    const auto says_how = HasSubstr("krepro nightly retry 7.0.0-2");
    EXPECT_THAT(news_of(nights), testing::Contains(says_how));
    EXPECT_THAT(render_night(nights[0]), says_how);
    EXPECT_THAT(plan_agenda({}, published, nights), SizeIs(grade == Grade::broken ? 1 : 2));
    EXPECT_THAT(allow_retry(nights[0], {"7.0.0-3", ""}), IsEmpty());
    EXPECT_THAT(error_from([&] { plans_for(wanted, config, nights); }), says_how);

    EXPECT_THAT(allow_retry(nights[0], {"7.0.0-2"}), SizeIs(1));
    EXPECT_THAT(plan_agenda({}, published, nights), SizeIs(2));
    EXPECT_THAT(plans_for(wanted, config, nights), SizeIs(1));

    nights.push_back(nights[0]);
    nights[1].jobs[1].retry.clear();
    EXPECT_THAT(error_from([&] { plans_for(wanted, config, nights); }), says_how) << "once more";
  }
}

}  // namespace
}  // namespace krepro
