#include <fmt/format.h>

#include "reports/findings/findings_report.hpp"
#include "tests/diagnosis/logs/explain_text.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

const std::string kLoad = "a kernel: NVRM: loading NVIDIA UNIX Open Kernel Module for aarch64\n";
const std::string kXid79 = "a kernel: NVRM: Xid (PCI:000f:01:00): 79, GPU is gone.\n";
const std::string kXid31 = "a kernel: NVRM: Xid (PCI:000f:01:00): 31, pid=7, MMU Fault\n";
const std::string kMismatch = "a kernel: NVRM: API mismatch: the client has the version 1.2, but\n";
const std::string kNoStart =
    "a kernel: NVRM: GPU 000f:01:00.0: RmInitAdapter failed! (0x1:0x2:3)\n";
const std::string kNoDriver =
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n";

/// With the headings of nvidia-bug-report.sh, in its order.
struct ReportText {
  std::string installs{}, kern_log{}, two_boots_ago{}, last_boot{}, this_boot{}, dmesg{}, smi{};

  std::string text() const {
    return fmt::format(
        "Start of NVIDIA bug report log file.\n{1}{0}"
        "Scanning kernel log files for NVIDIA kernel messages:\n\n  /var/log/kern.log:\n{2}\n"
        "  journalctl -b -0:\n{3}\n  journalctl -b -1:\n{4}\n  journalctl -b -2:\n{5}{0}"
        "dmesg:\n\n{6}{0}/usr/bin/nvidia-smi --query\n\n{7}{0}End of NVIDIA bug report log file.\n",
        '\n' + std::string(44, '_') + "\n\n", installs, kern_log, this_boot, last_boot,
        two_boots_ago, dmesg, smi);
  }
};

TEST(ExplainBoots, ABugReportLeadsWithItsLatestBootThatFailed) {
  using Part = std::string ReportText::*;
  const std::vector<Part> oldest_first = {&ReportText::installs, &ReportText::kern_log,
                                          &ReportText::two_boots_ago, &ReportText::last_boot,
                                          &ReportText::this_boot};
  for (std::size_t later = 1; later < oldest_first.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      ReportText report{.dmesg = kLoad};
      report.*oldest_first[earlier] = kXid79;
      report.*oldest_first[later] = kMismatch;
      const Explanation found = explain_text(report.text());
      ASSERT_THAT(found.findings, SizeIs(2)) << report.text();
      EXPECT_EQ(found.findings[0].id, FindingId::driver_mismatch) << report.text();
      EXPECT_TRUE(found.findings[1].is_earlier) << report.text();
      EXPECT_EQ(found.health, Health::fault);
    }
  }
  EXPECT_EQ(lead_of(ReportText{.last_boot = kXid79, .dmesg = kMismatch}.text()), "driver-mismatch");
  EXPECT_EQ(lead_of(ReportText{.kern_log = kXid79 + kLoad + kNoStart}.text()), "gpu-lost");
}

TEST(ExplainBoots, ABugReportSaysIfTheNodeHasRestartedSinceItsFault) {
  const auto says_so = [](const ReportText& report) {
    const Explanation found = explain_text(report.text());
    const bool in_words = contains(render_explanation(found, false), "has restarted");
    EXPECT_EQ(contains(render_explanation_json(found, {}), "\"restarted_since\": true"), in_words);
    return in_words;
  };
  EXPECT_TRUE(says_so({.last_boot = kXid79}));
  EXPECT_TRUE(says_so({.kern_log = kXid79 + kLoad}));
  EXPECT_FALSE(says_so({.kern_log = kLoad + kXid79}));
  EXPECT_FALSE(says_so({.last_boot = kXid79, .this_boot = kXid79}));
}

TEST(ExplainBoots, AFailedInstallLeadsABugReportWhoseBootHasNoDriver) {
  const std::string failed = "Error! Bad return status for module build on kernel: 7.0.0-1\n";
  EXPECT_EQ(lead_of(ReportText{.installs = failed, .last_boot = kXid79, .smi = kNoDriver}.text()),
            "dkms-failed");
}

TEST(ExplainBoots, AStrayErrorInABugReportHidesNoFaultOfAnEarlierBoot) {
  const std::string stray = "[ 9.000000] php[7]: segfault at 0 ip 1 sp 2 error 4\n";
  EXPECT_EQ(lead_of(ReportText{.dmesg = stray}.text()), "unknown-error");
  EXPECT_EQ(lead_of(ReportText{.last_boot = kXid79, .dmesg = stray}.text()), "xid");
}

TEST(ExplainBoots, ABugReportsDaemonThatStartedTooEarlyIsNoMissingDriver) {
  const std::string early = "a nvidia-persistenced[7]: Failed to query NVIDIA devices.\n";
  const std::string found = "a nvidia-persistenced[8]: device 000f:01:00.0 - registered\n";
  EXPECT_EQ(lead_of(ReportText{.this_boot = early + found}.text()), "");
  EXPECT_EQ(lead_of(ReportText{.last_boot = found, .this_boot = early}.text()),
            "driver-not-loaded");
  EXPECT_EQ(lead_of(ReportText{.this_boot = early + kNoDriver + found}.text()),
            "driver-not-loaded");
  EXPECT_EQ(lead_of(ReportText{.this_boot = early + found, .dmesg = "Segmentation fault\n"}.text()),
            "unknown-error");
  const std::string error = "a kernel: nvidia-modeset: ERROR: GPU:0: Idling timed out\n";
  EXPECT_EQ(lead_of(ReportText{.last_boot = early + error + found}.text()), "unknown-error");
  const std::string other_gpu =
      "a kernel: NVRM: The NVIDIA probe routine failed for 1 device(s).\n";
  EXPECT_EQ(lead_of(ReportText{.last_boot = other_gpu + found}.text()), "driver-not-loaded");
  EXPECT_EQ(lead_of(early + found), "driver-not-loaded") << "these may be two nodes";
}

TEST(ExplainBoots, ABugReportsHeadingsMakeNoOtherTextALog) {
  EXPECT_EQ(lead_of("Please send this\njournalctl -b -1:\nand thanks\n"), "undetermined");
}

TEST(ExplainBoots, TheDriversLoadingTellsBootsApartOnlyInALogThatLacksTheirFirstLines) {
  EXPECT_EQ(lead_of(kLoad + kXid79 + kLoad + kMismatch), "driver-mismatch");
  EXPECT_EQ(lead_of("a kernel: Linux version 7.0.0-1 (a@b)\n" + kXid79 + kLoad + kMismatch), "xid");
}

TEST(ExplainBoots, AProgramsXidHidesNoGraverOneOfAnotherBootOrFile) {
  const std::string boot = "a kernel: Linux version 7.0.0-1 (a@b)\n";
  EXPECT_THAT(explain_text(boot + kXid31 + boot + kXid79).findings.at(0).summary,
              HasSubstr("Xid 79"));
  std::vector<LogReading> logs;
  for (const std::string& text : {kXid31, kXid79}) {
    LogReader reader("log");
    reader.feed(text);
    logs.push_back(reader.finish());
  }
  EXPECT_THAT(explain(logs, {}).findings.at(0).summary, HasSubstr("Xid 79"));
}

TEST(ExplainBoots, ABugReportIsJudgedByItsOwnKernelLogAndNotTheInstallersCopy) {
  const std::string report = "Start of NVIDIA bug report log file.\n";
  const std::string old = "[ 7.000000] NVRM: API mismatch: the client has the version 535.1, but\n";
  std::string installer = "-> Kernel messages:\n";
  for (int i = 0; i < 25; ++i) installer += old;
  EXPECT_EQ(lead_of(report + installer + "-> Done.\n"), "");
  EXPECT_EQ(lead_of(report + installer + old), "driver-mismatch");
  EXPECT_EQ(lead_of(installer), "driver-mismatch");
  const std::string rest = repeated("INFO step\n", 100);
  const std::string short_copy = report + "-> Kernel messages:\n[ 7.000000] a\n";
  EXPECT_EQ(lead_of(short_copy + "ERROR: Installation has failed.\n" + rest), "unknown-error");
  std::string one_line = short_copy + rest + old + rest;
  std::ranges::replace(one_line, '\n', '\r');
  EXPECT_EQ(lead_of(one_line), "driver-mismatch");
}

}  // namespace
}  // namespace krepro
