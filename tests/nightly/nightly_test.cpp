// What a night does, says and keeps. tests/e2e and tests/pair run real ones.
#include <fmt/format.h>

#include "base/json.hpp"
#include "nightly/agenda.hpp"
#include "nightly/boot_risk.hpp"
#include "nightly/news.hpp"
#include "nightly/night_history.hpp"
#include "nightly/night_store.hpp"
#include "nightly/results.hpp"
#include "nightly/timer.hpp"
#include "nightly/window.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// A letter for each: the matrix's one cell passed, failed or was inconclusive, or the night was
/// skipped.
Nights nights_of(std::string_view letters) {
  Nights nights;
  for (const char letter : letters) {
    const std::string id = std::to_string(100 + nights.size());
    Night& night =
        nights.emplace_back(Night{.id = id, .date = "day " + id, .state = NightState::tested});
    const Grade grade = letter == 'p'   ? Grade::pass
                        : letter == 'f' ? Grade::fail
                                        : Grade::inconclusive;
    if (letter == 's') night.state = NightState::skipped, night.reason = "busy";
    if (letter != 's') night.jobs = {{.run = id, .results = {{"cell", grade, "why"}}}};
  }
  return nights;
}

TEST(Nightly, IsQuietButForAChangeANodeAwayAndEachWeekOfSkips) {
  for (const char* quiet : {"p", "pp", "ff", "ps", "psp", "fsf", "pssssss", "pssssssss"})
    EXPECT_THAT(news_of(nights_of(quiet)), IsEmpty()) << quiet;
  EXPECT_THAT(news_of(nights_of("f")), ElementsAre("cell: fail (why)"));
  EXPECT_THAT(news_of(nights_of("psf")), ElementsAre("cell: fail, and was pass (why)"));
  EXPECT_THAT(news_of(nights_of("fp")), ElementsAre("cell: pass, and was fail"));
  EXPECT_THAT(news_of(nights_of("pi")), SizeIs(1));
  EXPECT_THAT(news_of(nights_of("psssssss")), ElementsAre(HasSubstr("for 7 nights. busy")));
  Nights nights = nights_of("pp");
  nights[0].untold = {"the mail was down"};
  nights[1].away = {"spark2"};
  EXPECT_THAT(news_of(nights), ElementsAre("the mail was down", HasSubstr("Not home: spark2")));
}

TEST(Nightly, OnlyANightThatTestedAndEndedAtHomeIsGreenInAnyForm) {
  const auto is_green = [](const Night& night) {
    const bool in_junit = contains(render_junit(night), R"(failures="0" errors="0")");
    EXPECT_EQ(in_junit, contains(render_history_page({night}), R"(<h1><span class="badge pass">)"));
    EXPECT_EQ(in_junit, contains(render_night(night), "PASS"));
    return in_junit;
  };
  EXPECT_TRUE(is_green(nights_of("p")[0]));
  for (const Night& night : nights_of("sif")) EXPECT_FALSE(is_green(night));
  for (void (*spoil)(Night&) : std::initializer_list<void (*)(Night&)>{
           [](Night& night) { night.away = {"a"}; },
           [](Night& night) { night.state = NightState::running; },
           [](Night& night) { night.reason = "its window closed"; },
           [](Night& night) { night.jobs[0].results[0].grade = Grade::skipped; },
           [](Night& night) {
             night.jobs.push_back({.kind = JobKind::kernel, .results = {{"k", Grade::masked}}});
           }}) {
    Night night = nights_of("p")[0];
    spoil(night);
    EXPECT_FALSE(is_green(night));
  }
}

TEST(Nightly, ThePageHasTheFirstFailingNightAndTheTrendAndANodesTextStaysText) {
  Nights nights = nights_of("fpsfif");
  NightResult& last = nights.back().jobs[0].results[0];
  last.reason = "<script>\"\xff\x01";
  last.figures = {{"allreduce", 23.5, "GB/s"}};
  EXPECT_THAT(render_history_page(nights),
              AllOf(HasSubstr("failing since day 103"), HasSubstr("Latest: 23.5 GB/s"),
                    Not(HasSubstr("<script>"))));
  EXPECT_THAT(render_junit(nights.back()), AllOf(HasSubstr("&lt;script&gt;&quot;"),
                                                 Not(HasSubstr("\xff")), Not(HasSubstr("\x01"))));
}

TEST(Nightly, TestsEachNewReleaseUntilItHasAnAnswerAndNeverAgainIfItDidNotBoot) {
  Settings settings;
  settings.verify.control = "7.0.0-19";
  settings.plan.nccls = {"2.28.9", "system"};
  const Published published{"6.17.0-32",
                            "580.9.1",
                            {"6.17.0-9", "7.0.0-19", "7.0.0-24", "7.0.0-101", "7.0.0-24"},
                            {"580.10.1", "580.8.1", "595.1.1"},
                            {"2.27.3", "2.30.7"}};
  Nights nights;
  const auto agenda = [&] {
    std::vector<std::string> names;
    for (const NightJob& job :
         nights.emplace_back(Night{.jobs = plan_agenda(settings, published, nights)}).jobs)
      names.push_back(job.name());
    return names;
  };
  const auto grade = [&](std::size_t job, Grade given) {
    nights.back().jobs.at(job).results = {{"", given}};
  };
  EXPECT_THAT(agenda(), ElementsAre("the matrix", "kernel 7.0.0-101", "kernel 7.0.0-24",
                                    "driver 580.10.1", "NCCL 2.30.7"));
  EXPECT_THAT(nights[0].jobs[1].drivers, ElementsAre("580.10.1", "580.9.1"));
  nights[0].jobs[1].unbootable = {{"7.0.0-101", "kho=on"}};
  grade(1, Grade::broken);
  grade(3, Grade::skipped);
  grade(4, Grade::pass);
  for (int night = 0; night < 3; ++night) {
    EXPECT_THAT(agenda(), ElementsAre("the matrix", "kernel 7.0.0-24", "driver 580.10.1"));
    grade(1, Grade::inconclusive);
  }
  EXPECT_THAT(agenda(), ElementsAre("the matrix", "driver 580.10.1"));
}

TEST(Nightly, ACellThatFailedToBootOrWentSilentIsLeftOutOfLaterMatrices) {
  const Config config{"m.toml",
                      "nodes = 'a'\n[matrix]\nkernel = '7.0.0-1'\ncmdline = ['a', 'b', 'c', 'd']"};
  RunRecord record = record_of(plans_for({}, config, {}).at(0));
  std::vector<Scene> scenes(4, Scene(record.header.plan, 3));
  scenes[0].boot = {.fault = NodeFault{FaultKind::panic, ""}};
  scenes[1].boot = {.fault = NodeFault{FaultKind::lab_error, "", true}};
  scenes[2].boot = {.fault = NodeFault{FaultKind::lab_error, "apt failed"}};
  play(record, scenes);
  Night night{.jobs = {NightJob{}}};
  take_results(night.jobs[0], record);
  EXPECT_THAT(plans_for({}, config, {night}).at(0).skipped,
              ElementsAre(testing::Key(0), testing::Key(1)));
}

TEST(Nightly, PruningKeepsFailuresVerificationsAndRecentNights) {
  const TempDir folder;
  const NightStore store(folder.path());
  Nights nights = nights_of("pfippp");
  nights[3].jobs[0].kind = JobKind::kernel;
  for (const Night& night : nights) {
    store.save(night);
    folder.write(night.id + "/journal.jsonl", "");
  }
  store.prune(store.nights(), 1);
  EXPECT_THAT(list_directory(folder.path()),
              ElementsAre(folder / "101", folder / "103", folder / "105", folder / "nightly"));
  EXPECT_THAT(store.nights(), SizeIs(6));
  folder.write("nightly/nights/102.json", "{");
  EXPECT_THAT(error_from([&] { store.nights(); }), HasSubstr("102.json: it is damaged"));
}

TEST(Nightly, AWindowMayCrossMidnightAndAChangeOfTheClocks) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const Instant midnight = std::chrono::sys_days(std::chrono::year(2027) / 3 / 28) - 1h;
  const Window window = parse_window(" 23:30 \u2013 5:00");
  EXPECT_EQ(closing_time(window, midnight - 31min), std::nullopt);
  EXPECT_EQ(closing_time(window, midnight - 30min), midnight + 4h) << "that night is an hour short";
  EXPECT_EQ(closing_time(window, midnight + 3h), midnight + 4h);
  EXPECT_EQ(closing_time(window, midnight + 4h), std::nullopt);
  unsetenv("TZ");
  tzset();
  for (const char* wrong : {"1-5", "01:00", "25:00-26:00", "1:00am-5:00am", "01:00-01:00"})
    EXPECT_THAT(error_from([&] { parse_window(wrong); }), HasSubstr("window"));
}

TEST(Nightly, APathStaysTextInTheUnit) {
  EXPECT_THAT(render_service("me", {"/bin/k", "a b%h$x\"\n\\"}),
              HasSubstr(R"(ExecStart="/bin/k" "a b%%h$$x\x22\x0a\x5c")"));
}

TEST(NightlyTrust, OnlyTheDebsThatWereAgreedToAreInstalled) {
  RunPlan plan;
  plan.kernels = {
      {.name = "image.deb", .debs = {"image.deb", "modules.deb"}, .deb_sha256s = {"aa", "bb"}}};
  Schedule schedule;
  schedule.deb_sha256s = {"aa"};
  EXPECT_THAT(error_from([&] { require_agreed_debs(plan, schedule); }),
              HasSubstr("modules.deb is new or has changed"));
  schedule.deb_sha256s.emplace_back("bb");
  EXPECT_NO_THROW(require_agreed_debs(plan, schedule));
}

TEST(NightlyTrust, AWorkloadThatStaysDownIsNewsEveryNight) {
  const Night night{.workload_trouble = "a: the 'after' command gave exit code 1."};
  EXPECT_THAT(news_of({night, night}), ElementsAre(night.workload_trouble));
}

}  // namespace
}  // namespace krepro
