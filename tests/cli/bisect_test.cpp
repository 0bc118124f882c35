// krepro bisect, with the user's own commands.
#include <csignal>

#include "base/json.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

class Bisect : public testing::Test {
 protected:
  std::vector<std::string> arguments(const std::string& test,
                                     const std::string& switch_to = "true") const {
    return {"bisect", "--candidates",  list, "--switch",     switch_to, "--test",
            test,     "--switch-cost", "2m", "--trial-cost", "10s",     "--json"};
  }

  /// "exit code, culprit, conclusion"
  std::string outcome(const std::vector<std::string>& words) {
    const Finished finished = run_krepro(home, words);
    last = parse_json(finished.output);
    if (last.contains("error")) return last.at("error");
    return std::to_string(exit_code(finished)) + ' ' + last.at("culprit").dump() + ' ' +
           last.at("conclusion").get<std::string>();
  }

  TempDir home;
  fs::path list = home.write("list",
                             "\xef\xbb\xbf"
                             "1\r\n2 \r\n\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8");
  Json last;
};

TEST_F(Bisect, NamesTheCulpritOrTheFixAndReportsTheSearch) {
  EXPECT_EQ(outcome(arguments("[ $KREPRO_CANDIDATE -lt 6 ]")), R"(0 "6" culprit)");
  EXPECT_GE(last.at("confidence"), 0.95);
  EXPECT_THAT(
      run_krepro(home, {"resume"}).output,
      testing::ContainsRegex("\n  5 +0/[0-9]+ +0/[0-9]+\n  6 +[0-9/]+ +[0-9/]+ +<- first bad\n"));
  const Json report =
      parse_json(run_krepro(home, {"report", "--json", "--out", home.path()}).output);
  EXPECT_THAT(read_file(report.at("page").get<std::string>()),
              AllOf(HasSubstr("The search, by candidate"), HasSubstr("<title>6: ")));
  auto words = arguments("[ $KREPRO_CANDIDATE -ge 3 ]");
  words.emplace_back("--find-fix");
  EXPECT_EQ(outcome(words), R"(0 "3" culprit)");
}

TEST_F(Bisect, NoMishapAccusesACandidate) {
  for (const char* test : {"no-such-command", "exit 126", "exit 255", "exit 125", "kill -SEGV $$"})
    EXPECT_EQ(outcome(arguments(test)), "3 null undecided") << test;
  EXPECT_EQ(outcome(arguments("false", "false")), "3 null undecided");
  EXPECT_EQ(outcome(arguments("false")), "3 null no-culprit");
  EXPECT_EQ(
      outcome(arguments("[ $KREPRO_CANDIDATE != 5 ] || exit 125; [ $KREPRO_CANDIDATE -lt 6 ]")),
      "3 null among-skipped");
  const std::string once = shell_line({home / "dropped"});
  EXPECT_EQ(outcome(arguments("[ $KREPRO_CANDIDATE != 6 ] || ! mkdir " + once +
                              " || exit 255; [ $KREPRO_CANDIDATE -lt 6 ]")),
            R"(0 "6" culprit)");
}

TEST_F(Bisect, ACandidateStaysTextAndAListThatIsWrongIsRefused) {
  list = home.write("odd", "a b\n$(touch x); '\n-c");
  EXPECT_EQ(outcome(arguments(R"([ "$KREPRO_CANDIDATE" = "a b" ])")),
            R"(0 "$(touch x); '" culprit)");
  list = home.write("twice", "a\nb\na");
  EXPECT_THAT(outcome(arguments("true")), HasSubstr("lists 'a' twice"));
  list = home.write("short", "a\n");
  EXPECT_THAT(outcome(arguments("true")), HasSubstr("fewer than two"));
}

TEST_F(Bisect, AKilledSearchResumesWithWhatItHadLearned) {
  const std::string mark = shell_line({home / "stuck"});
  Child first(krepro_command(home, arguments("[ $KREPRO_CANDIDATE != 3 ] || ! mkdir " + mark +
                                             " || sleep 30; [ $KREPRO_CANDIDATE -lt 3 ]")));
  ASSERT_TRUE(eventually([&] { return first.wait(after(1ms)), fs::exists(home / "stuck"); }));
  kill(first.pid(), SIGINT);
  first.wait(after(1min));
  const std::string before = read_file(list_directory(home / "krepro").at(0) / "journal.jsonl");
  EXPECT_EQ(outcome({"resume", "--json"}), R"(0 "3" culprit)");
  EXPECT_THAT(read_file(list_directory(home / "krepro").at(0) / "journal.jsonl"),
              AllOf(testing::StartsWith(before), HasSubstr(R"("resumed")")));
}

TEST_F(Bisect, FindsACommitOnAMergedBranch) {
  const std::string git = shell_line({"git", "-C", home.path()});
  const Finished made =
      run_command({{"sh", "-ec",
                    R"(cd "$0"; git init -qb main; git config user.name a; git config user.email a@a
    add() { for name; do touch $name; git add $name; git commit -qm $name; done; }
    add a b; git tag good; git branch side HEAD~; add c d; git checkout -q side; add e bug f; git checkout -q main; git merge -q --no-edit side; add g
    git rev-parse side~)",
                    home.path()}},
                  1min);
  ASSERT_TRUE(made.succeeded()) << made.describe();
  std::vector<std::string> words = {"bisect",
                                    "--git",
                                    home.path(),
                                    "--switch",
                                    "true",
                                    "--test",
                                    git + " cat-file -e $KREPRO_CANDIDATE:bug || exit 0; exit 1",
                                    "--json",
                                    "--good",
                                    "good",
                                    "--bad",
                                    "main"};
  EXPECT_EQ(outcome(words), "0 \"" + last_line(made.output) + "\" culprit");
  std::swap(words.at(9), words.at(11));
  EXPECT_THAT(outcome(words), HasSubstr("main is no ancestor of good"));
}

}  // namespace
}  // namespace krepro
