// Failures that only a log's last lines show.
#include <gmock/gmock.h>

#include "tests/diagnosis/logs/explain_text.hpp"

namespace krepro {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Explain, ALogWhoseLastWordsAreAFailureIsNotClear) {
  const std::string start = "INFO 01-02 03:04:05 Loading weights\n\n";
  for (const std::string last :
       {"ssh: connect to host 192.0.2.2 port 22: No route to host",
        "fork/exec ./a: exec format error", "sh: can't open 'a.sh'",
        "mkdir: cannot create directory 'a': Read-only file system",
        "Could not reach the head node", "./serve.sh: line 4: 1234 Terminated vllm serve a",
        "zsh: killed vllm serve a", "sh: 1: vllm: not found", "MemoryError",
        "Exited (137) 2 minutes ago", "Rank 0 is dead.", "Server did not start within 600 seconds",
        "panic: assignment to entry in nil map"}) {
    for (const char* form : {"{}", "{}\r\nowner@spark:~$ \n\n", "vllm-1  | \x1b[31m{}\x1b[0m\n",
                             "Loading: 5%\r{}\n"}) {
      const std::string text = start + fmt::format(fmt::runtime(form), last);
      const Explanation found = explain_text(text, 7);
      ASSERT_THAT(story_of(found), ElementsAre("cause unknown-error")) << text;
      EXPECT_EQ(found.findings[0].line, 3) << text;
      EXPECT_THAT(found.findings[0].evidence, HasSubstr(last));
    }
    EXPECT_EQ(lead_of(start + wrapped(last, 45, false)), "unknown-error") << last;
    EXPECT_EQ(lead_of(fmt::format("{0}{1}\n{0}{0}{0}", start, last)), "") << last;
    EXPECT_EQ(lead_of(start + last + "\nINFO: Application startup complete.\n"), "") << last;
  }
  EXPECT_EQ(explain_text("max locked memory (kbytes, -l) 64\nsh: 1: vllm: not found").health,
            Health::unknown);
  for (const char* harmless : {"WARNING 01-02 03:04:06 open a.json: No such file or directory",
                               "invalid samples: 0", "12 passed, 0 failed", "test error 0.03",
                               "[2026-01-02 03:04:06] Using default settings: a.json not found",
                               "192.0.2.1 - \"GET /a HTTP/1.1\" 404 Not Found",
                               "Failed to establish connection to the metrics exporter",
                               "Could not load the cache, falling back to disk",
                               "bash: set terminal process group: Inappropriate ioctl for device"})
    EXPECT_EQ(lead_of(start + harmless), "") << harmless;
}

TEST(Explain, APlainFailureCountsUnderAFewLinesOfDetail) {
  const std::string detail = repeated("[ 9.000000] len=180\n", 7);
  for (const char* failure :
       {"It looks like orte_init failed for some reason\n", "[ 9.000000] eth0: hw csum failure\n",
        "[ 9.000000] nvme: probe of 0000:01:00.0 failed with error -5\n"})
    EXPECT_EQ(lead_of(failure + detail), "unknown-error") << failure;
  EXPECT_EQ(lead_of("a.json not found\n" + detail), "");
  EXPECT_EQ(lead_of("INFO the first try failed\n" + detail), "");
}

TEST(Explain, EverydayLastLinesOfToolsAreNoFailure) {
  for (const char* last :
       {"Terminated at Mon Jan  2 03:04:05 2026", " * Starting crash reports [ OK ]",
        "a 1.0 requires b==2, but you have b 1.9 which is incompatible."})
    EXPECT_EQ(lead_of(std::string("INFO loading\nINFO step 1\n") + last), "") << last;
  EXPECT_EQ(lead_of("INFO loading\nINFO step 1\nfinished rc=1"), "unknown-error");
}

TEST(Explain, AFailureInAnotherLanguageIsNotClear) {
  const std::string start = "INFO loading\nINFO step 1\n";
  for (const char* last :
       {"段错误（核心已转储）", "已杀死", "a.sh: 行 3:  4711 已放弃               python a.py",
        "[1]+  強制終了            python a.py", "Speicherzugriffsfehler", "Getötet",
        "a.sh: ligne 3\u00a0: 4711 Processus arrêté      python a.py", "Ошибка сегментирования",
        "bash: mpirun: 未找到命令", "E: 无法定位软件包 a", "错误：没有设备", "连接失败",
        "10%\r죽었음\r"}) {
    for (const char* prompt : {"", "\n", "\nme@a:~$ \n"})
      EXPECT_EQ(lead_of(start + last + prompt), "unknown-error") << last << prompt;
  }
  EXPECT_EQ(explain_text(start + "已杀死").findings.at(0).evidence, "已杀死");
  for (const char* last : {"训练完成", "成功: 9, 失败: 0", "错误率: 0.1", "错误：无", "Fehler: 0",
                           "WARNING 连接失败", "Abandon all hope"})
    EXPECT_EQ(lead_of(start + last), "") << last;
  std::string build = "DKMS make.log for a-1.0\nmake[1]: *** [Makefile:1：a.ko] 错误 2\n";
  build += repeated("  CC [M]  b.o\n", 40);
  EXPECT_EQ(lead_of(build), "dkms-failed");
}

TEST(Explain, AMessageOfOpenMpiThatEndsALogIsAFailureUnlessItOnlyWarns) {
  const std::string border = std::string(74, '-') + '\n', info = "03:04:05 INFO a\n",
                    refusal = "The ranks that were asked for have no cores left:\n\n  Node: a\n";
  const auto framed = [&](const std::string& text) { return border + text + border; };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {framed(refusal), "unknown-error"},
      {framed("WARNING: a\n") + framed(refusal) + info + info, "unknown-error"},
      {framed(refusal) + repeated(info, 9), "unknown-error"},
      {framed(refusal) + repeated(info, 10), ""},
      {refusal + border + repeated(info, 2), "unknown-error"},
      {refusal + border + repeated(info, 3), ""},
      {"WARNING: a\n" + refusal + border, ""},
      {"WARNING: a\n" + repeated("INFO " + std::string(90, 'a') + '\n', 20) + refusal + border,
       "unknown-error"},
      {framed("WARNING: a\n" + repeated(info, 20) + std::string(900, 'a') + '\n' + refusal), ""},
      {framed(refusal + "CUDA-aware support is disabled.\n") + repeated(info, 3), ""},
      {framed("WARNING: a\n" + refusal), ""},
      {framed(refusal + "The job will continue.\n"), ""},
      {refusal + framed("size  rate\n8  0.5\n"), ""},
      {refusal + '-' + border, ""},
      {framed(refusal) + "# Out of bounds values : 0 OK\n", ""}};
  for (const char* prefix : {"", "job-1  | ", "0: "}) {
    for (const auto& [log, lead] : cases)
      EXPECT_EQ(lead_of(prefixed(prefix, info + log)), lead) << prefix << log;
  }
  const Diagnosis found = explain_text(info + framed(refusal)).findings.at(0);
  EXPECT_EQ(std::tuple(found.line, found.evidence),
            std::tuple(3, "The ranks that were asked for have no cores left:"));
}

TEST(Explain, LongLinesAfterAFailureDoNotHideIt) {
  for (const std::size_t length : {10U, 400U, 1100U, 9000U}) {
    const std::string info = "03:04:05 INFO " + std::string(length, 'a') + '\n';
    for (const char* prefix : {"", "job-1  | "}) {
      const auto lead = [&](const std::string& ending) {
        return lead_of(prefixed(prefix, repeated(info, 20) + ending));
      };
      EXPECT_EQ(lead("cannot open the model\n" + repeated(info, 2)), "unknown-error") << length;
      EXPECT_EQ(lead("cannot open the model\n" + repeated(info, 3)), "") << length;
      EXPECT_EQ(lead("the trainer crashed\n" + repeated(info, length > 2000 ? 3 : 9)),
                "unknown-error")
          << length;
    }
  }
}

TEST(Explain, LastWordsAreReadAfterALongProgressBarAndNotInData) {
  const std::string info = "03:04:05 INFO a\n";
  EXPECT_EQ(lead_of(info + repeated("step 7 of 900\r", 9000) + "cannot save the model\n"),
            "unknown-error");
  EXPECT_EQ(lead_of(info + "cannot save the model\r⠋\n"), "unknown-error");
  EXPECT_EQ(lead_of(info + repeated("so we cannot say ", 100) + '\n'), "");
}

}  // namespace
}  // namespace krepro
