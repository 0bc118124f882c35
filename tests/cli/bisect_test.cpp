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

TEST_F(Bisect, FollowsANumberAndTakesNoneFromARunThatPrintsNoneOrFails) {
  // Of every four runs, one prints no number and one fails after it has printed a wrong one.
  const std::string test = "cd " + shell_line({home.path()}) + R"(; echo >>runs
    case $(($(wc -l <runs) % 4)) in 0) echo nothing; exit ;; 1) echo 'took 1 ms'; exit 1 ;; esac
    printf 'took 5 ms\r\033[1mtook %d ms' $((KREPRO_CANDIDATE < 6 ? 200 : 250)) >&2)";
  const std::string chatter = "for i in 1 2 3 4 5; do echo 'took 9 ms'; sleep 0.01; done &";
  auto words = arguments(test, chatter);
  words.insert(words.end(), {"--measure", "took ([0-9]+) ms"});
  EXPECT_EQ(outcome(words), "3 null reversed");
  EXPECT_THAT(last.at("summary"), HasSubstr("--better lower"));
  words.insert(words.end(), {"--better", "lower"});
  EXPECT_EQ(outcome(words), R"(0 "6" culprit)");
  EXPECT_NEAR(last.at("change"), 1.25, 0.005);
  EXPECT_EQ(last.at("cells").at(0).at("verdict"), "fail") << "the newest, which is as slow";
  EXPECT_THAT(last.at("change_interval"), ElementsAre(testing::Lt(1.25), testing::Gt(1.25)));
  for (const Json& boot : last.at("stages").at(0).at("boots"))
    EXPECT_THAT(boot.value("values", Json::array()), testing::Each(testing::AnyOf(200, 250)));
  const Json report =
      parse_json(run_krepro(home, {"report", "--json", "--out", home.path()}).output);
  EXPECT_THAT(read_file(report.at("page").get<std::string>()),
              AllOf(HasSubstr("<title>5: 200 in "), HasSubstr("<title>6: 250 in ")));

  words = arguments("echo 7");
  words.insert(words.end(), {"--measure", "([0-9]+)"});
  EXPECT_EQ(outcome(words), "3 null no-culprit");
  EXPECT_EQ(last.at("change"), nullptr);
  words.back() = "took ([0-9]+)";
  EXPECT_EQ(outcome(words), "3 null undecided");
  EXPECT_THAT(last.at("stopped"), HasSubstr("printed no number that --measure matches (7)"));
}

/// It never returns. Its children hold a lock, and have left its group, session or environment.
std::string hanging(const fs::path& lock) {
  return "exec 9>" + shell_line({lock}) +
         "; flock -s 9; (setsid sleep 600 &); timeout 600 sleep 600 & env -i sleep 600";
}

bool is_free(const fs::path& lock) {
  return run_command({{"flock", "-w", "20", lock, "true"}}, 1min).succeeded();
}

TEST_F(Bisect, AHungTestFailsAndAHungSwitchIsSkippedAndNeitherLeavesAChild) {
  list = home.write("three", "1\n2\n3");
  auto words = arguments("[ $KREPRO_CANDIDATE -lt 3 ] || { " + hanging(home / "lock") + "; }");
  words.insert(words.end(), {"--timeout", "1s"});
  EXPECT_EQ(outcome(words), R"(0 "3" culprit)");
  EXPECT_TRUE(is_free(home / "lock"));
  words = arguments("[ $KREPRO_CANDIDATE -lt 3 ]",
                    "[ $KREPRO_CANDIDATE != 2 ] || { " + hanging(home / "lock") + "; }");
  words.insert(words.end(), {"--switch-timeout", "1s"});
  EXPECT_EQ(outcome(words), "3 null among-skipped");
  EXPECT_THAT(last.at("skipped").dump(), HasSubstr("the switch had not ended after 1 s"));
  EXPECT_TRUE(is_free(home / "lock"));
}

TEST_F(Bisect, ItsBudgetCutsAnyStepShortWhichThenCountsForNothing) {
  const std::string hangs = hanging(home / "lock");
  for (auto words : {arguments(hangs), arguments("false", hangs)}) {
    words.insert(words.end(), {"--budget", "1s", "--timeout", "1h", "--switch-timeout", "1h"});
    EXPECT_EQ(outcome(words), "3 null undecided");
    EXPECT_THAT(last.at("summary"), HasSubstr("its time is up. No trial has failed"));
    EXPECT_TRUE(last.at("finished") && last.at("skipped").empty() && is_free(home / "lock"));
    EXPECT_EQ(outcome({"resume", "--json"}), "3 null undecided");
  }
  auto words = arguments(hangs);
  words.insert(words.end(), {"--budget", "3s"});
  outcome(words);
  EXPECT_EQ(last.at("stages").at(0).at("boots").at(0).at("failed"), 1);
}

TEST_F(Bisect, WhatASwitchStartsOutlivesIt) {
  const std::string server = "cd " + shell_line({home.path()}) +
                             "; (until [ -e tested ]; do sleep 0.05; done; touch served) &";
  outcome(arguments("touch " + shell_line({home / "tested"}) + "; exit 129", server));
  EXPECT_TRUE(eventually([&] { return fs::exists(home / "served"); }));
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
