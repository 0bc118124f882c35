// Most jobs run from a script, whose shell has the last word and quotes the command in it.
#include <gmock/gmock.h>

#include "tests/diagnosis/logs/explain_text.hpp"

namespace krepro {
namespace {

std::string lead_if_it_ends_in(const std::string& lines) {
  return lead_of(fmt::format("03:04:05 INFO step 1\n{}\n", lines));
}

TEST(ExplainScript, NoWordOfACommandExcusesItsShellsComplaint) {
  for (const char* shell : {"./job.sh: line 4:", "bash: line 1:", "./serve: line 12:", "sh: 1:",
                            "0: /var/spool/slurmd/job7/slurm_script: line 9:", "./job.sh: 3:"}) {
    for (const char* complaint :
         {"1234 Aborted    timeout 600 python a.py", "1234 Terminated    a --log-level INFO",
          "/logs/skipping.txt: No such file or directory", "FALLBACK: unbound variable",
          "export: `=': not a valid identifier", "$f: ambiguous redirect"}) {
      EXPECT_EQ(lead_if_it_ends_in(fmt::format("{} {}", shell, complaint)), "unknown-error")
          << shell << complaint;
    }
  }
}

TEST(ExplainScript, AShellsWarningOrAnEarlyComplaintIsNoFailure) {
  for (const char* lines :
       {"./job.sh: line 4: warning: setlocale: LC_ALL: cannot change locale",
        "/bin/sh: 0: can't access tty; job control turned off",
        "WARNING the hook said: sh: 1: lspci: not found",
        "./job.sh: line 4: [: =: unary operator expected\nINFO\nINFO\nINFO", "mesh: 3: 1024 cells"})
    EXPECT_EQ(lead_if_it_ends_in(lines), "") << lines;
}

TEST(ExplainScript, AnAbortIsACrashWhateverTheScriptDoesNext) {
  EXPECT_EQ(lead_if_it_ends_in("./job.sh: line 4: 1234 Aborted    a\nINFO\nINFO\nINFO"),
            "unknown-error");
}

TEST(ExplainScript, ASettingIsNotTheLevelOfItsLine) {
  for (const char* line :
       {"env: 'NCCL_DEBUG=INFO ': No such file or directory", "cannot use NCCL_DEBUG_FILE",
        "RUST_BACKTRACE=1 ./a failed", "LOG_LEVEL=DEBUG ./a failed\nINFO\nINFO\nINFO"})
    EXPECT_EQ(lead_if_it_ends_in(line), "unknown-error") << line;
  for (const char* level : {"level=INFO", "level=DEBUG", "[TRACE]", "[32mINFO", "[LOG_INFO]"})
    EXPECT_EQ(lead_if_it_ends_in(fmt::format("{} the first try failed", level)), "") << level;
}

}  // namespace
}  // namespace krepro
