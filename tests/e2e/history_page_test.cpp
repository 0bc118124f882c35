// The nightly history, in a real browser.
#include "nightly/night_history.hpp"
#include "tests/e2e/browser.hpp"

namespace krepro {
namespace {

TEST(HistoryPage, ShowsEveryFigureOnAPhone) {
  if (!find_browser()) GTEST_SKIP() << "there is no Chromium to show the page";
  const std::string figure = "sweep: write bandwidth on roceP2p1s0f1 at 256M";
  Nights nights;
  for (int day = 10; day < 30; ++day) {
    const double speed = day < 25 ? 23 : 12;
    const std::string kernel = "7.0.0-10" + std::to_string(day) + "-nvidia-64k";
    nights.push_back(
        {.date = "2026-12-" + std::to_string(day),
         .state = NightState::tested,
         .jobs = {
             {.run = "20261210-020000-001",
              .results = {{"own kernel", Grade::pass, "", {{figure, 23, "GB/s"}}}}},
             {.kind = JobKind::kernel,
              .version = kernel,
              .run = "20261210-030000-002",
              .results = {{kernel,
                           day < 25 ? Grade::pass : Grade::fail,
                           day < 25 ? "" : figure + " is 48% worse (46% to 50%)",
                           {{.test = figure, .value = speed, .unit = "GB/s", .baseline = 23}}}}}}});
  }
  const TempDir folder;
  const Json seen =
      as_seen_in_browser(folder.write("history.html", render_history_page(nights)), false);
  EXPECT_EQ(seen.at("overflows"), false);
  EXPECT_EQ(seen.at("lines"), 1);
  EXPECT_EQ(seen.at("releasesShown"), 20);
  EXPECT_EQ(seen.at("fetched"), 0);
}

}  // namespace
}  // namespace krepro
