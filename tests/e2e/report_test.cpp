// Reports of real runs: the differences, the vendor's script, and the page in a real browser.
#include <boost/algorithm/hex.hpp>

#include "tests/e2e/browser.hpp"
#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

std::string bug_report_script(const std::string& then) {
  return "printf '#!/bin/sh\\n{ uname -r; grep pgmigrate_fail /proc/vmstat; ip a; } | gzip "
         ">nvidia-bug-report.log.gz\\n" +
         then + "' >/bin/nvidia-bug-report.sh && chmod +x /bin/nvidia-bug-report.sh";
}

TEST(Report, PutsTheKhoDefaultFirstKeepsTheVendorsLogApartAndReadsOnAPhone) {
  const GuestRun run(with_setup(bug_report_script("")),
                     {"--qemu", kho_on_kernel(), "--qemu", kho_off_kernel(), "--trials", "5"});
  const TempDir out;
  const Finished report = run_krepro(run.home(), {"report", "--out", out.path()});
  const auto lines =
      split_lines(std::string_view(report.output).substr(report.output.find("What differs")));
  EXPECT_THAT(split(lines.at(1)),
              testing::IsSupersetOf({"CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT", "n", "y"}));
  EXPECT_THAT(report.output, AllOf(HasSubstr("CmaFree"), HasSubstr("pgmigrate_fail"),
                                   HasSubstr("The kernel decides it")));

  const std::string stem = out / ("krepro-" + run.folder().filename().string());
  EXPECT_THAT(
      run_command({{"zcat", stem + "-posts/nvidia-bug-report-boot0-node-0.log.gz"}}, 1min).output,
      AllOf(HasSubstr("kho-on"), Not(HasSubstr("pgmigrate_fail 0")), HasSubstr("inet 240."),
            Not(HasSubstr("192.0.2."))));
  EXPECT_FALSE(fs::exists(run.folder() / "visits/1/node-0/nvidia-bug-report.log.gz"));
  const Finished built = run_command(
      {{"g++", "-std=c++20", "-fsyntax-only", "-xc++", stem + "-posts/reg_mr.cpp.txt"}}, 10min);
  EXPECT_TRUE(built.succeeded()) << built.describe();

  if (!find_browser()) GTEST_SKIP() << "there is no Chromium to show the page";
  Json expected =
      parse_json(R"json({"openAtFirst": [], "tiles": ["fail", "pass"], "openAfterClick": [""],
      "overflows": false, "background": "rgb(255, 255, 255)", "lines": 4, "failuresShown": true, "plotsOfBothSides": 0,
      "releasesShown": 0, "fetched": 0})json");
  expected["openAfterClick"][0] =
      "fail: " + run.cell(0).json.at("observed").at("release").get<std::string>();
  EXPECT_EQ(as_seen_in_browser(stem + ".html", false), expected);
  expected["background"] = "rgb(18, 22, 27)";
  EXPECT_EQ(as_seen_in_browser(stem + ".html", true), expected);
}

TEST(Report, AVendorScriptThatHangsIsStoppedAndWhatItWroteIsKept) {
  Shell guest(kho_off_kernel());
  EXPECT_THAT(guest.node().bug_report({}).trouble, HasSubstr("has no nvidia-bug-report.sh"));
  guest.run(bug_report_script("sleep 999"));
  const BugReport report = guest.node().bug_report({10s});
  EXPECT_THAT(report.trouble, HasSubstr("it gave"));
  EXPECT_THAT(boost::algorithm::unhex(report.gzip_hex), testing::StartsWith("\x1f\x8b"));
}

}  // namespace
}  // namespace krepro
