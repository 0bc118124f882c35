// Each "Next:" line is pasted into a real shell, which finds the real program on its PATH.

#include "base/json.hpp"
#include "nightly/night.hpp"
#include "planners/runs/run_store.hpp"
#include "reports/nodes/next_steps.hpp"
#include "tests/cli/played_run.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

class NextLine : public testing::Test {
 protected:
  /// The real ssh, whose way to every node only notes who was asked for. It opens no socket.
  NextLine() {
    ssh.nodes = {"a.invalid", "me@b.invalid"};
    ssh.config =
        home.write("ssh config", "ProxyCommand sh -c 'echo %h >>\"$XDG_STATE_HOME/asked\"'\n");
  }

  Command pasted(const std::string& output) const {
    const std::string line = last_line(output);
    EXPECT_THAT(line, testing::StartsWith("Next: ")) << output;
    EXPECT_FALSE(contains(line, "..."));
    return {{"sh", "-c", "cd \"$XDG_STATE_HOME\" && " + line.substr(line.find(' ') + 1)},
            {{"XDG_STATE_HOME", home.path()},
             {"PATH", std::string(KREPRO_BUILD_DIR "/bin:") + std::getenv("PATH")}}};
  }

  Finished paste(const std::string& output) const { return run_command(pasted(output), 5min); }

  void expect_it_reaches_the_nodes(const std::string& output) const {
    SCOPED_TRACE(output);
    ASSERT_THAT(output, AllOf(HasSubstr(shell_line({ssh.config})), HasSubstr("me@b.invalid")));
    fs::remove(home / "asked");
    Child shell(pasted(output));
    const auto was_asked = [&] { return contains(read_if_there(home / "asked"), "a.invalid"); };
    eventually([&] { return was_asked() || shell.wait(after(5ms)); });
    EXPECT_TRUE(was_asked()) << shell.errors();
  }

  fs::path local_run() const {
    const Finished run = run_krepro(
        home, {"run", "--json", "--out", home / "kept runs",
               home.write("m.toml", "tests = []\n[[test]]\nname = 'the-first'\ncommand = 'true'")});
    return parse_json(run.output).at("run").get<std::string>();
  }

  TempDir home;
  SshSettings ssh;
};

TEST_F(NextLine, OneAboutNodesReachesThoseNodesByTheSameSshConfig) {
  if (!find_program("ssh")) GTEST_SKIP() << "there is no ssh";
  const RunStatus running{.folder = "", .result = {}, .has_controller = true};
  for (const std::string& line :
       {next_after_check({}, ssh), next_after_setup(ssh), next_after_holds(HoldAction::hold, ssh),
        next_after_holds(HoldAction::lift, ssh), next_after_reboot(ssh),
        next_after_status(running, {}, ssh), next_after_status(std::nullopt, {NodeStatus()}, ssh)})
    expect_it_reaches_the_nodes(line);

  const std::string log = home.write("log", "NCCL WARN Call to ibv_reg_mr_iova2 failed\n");
  for (std::vector<std::string> words :
       {std::vector<std::string>{"check"}, {"explain", log, "--nodes"}}) {
    words.insert(words.end(), {"a.invalid,me@b.invalid", "--ssh-config", ssh.config});
    expect_it_reaches_the_nodes(run_krepro(home, words).output);
  }
  home.write("copy/proc/sys/kernel/osrelease", "7.0.0-1019-nvidia\n");
  EXPECT_THAT(run_krepro(home, {"check", "--root", home / "copy"}).output,
              AllOf(HasSubstr("7.0.0-1019-nvidia"), Not(HasSubstr("Next:"))))
      << "a copy of a node's files cannot be tested";
}

TEST_F(NextLine, OneAboutARunActsOnThatRunAndNotTheLatest) {
  const fs::path folder = local_run();
  const std::string id = folder.filename();
  run_krepro(home, {"run", home.write("other.toml", "tests = []\n[[test]]\ncommand = 'false'")});
  RunStatus status{.folder = folder, .result = {}, .work_remains = true};
  EXPECT_THAT(paste(next_after_status(status, {}, ssh)).output, HasSubstr("the-first"));
  status.work_remains = false;
  EXPECT_THAT(paste(next_after_status(status, {}, ssh)).output, HasSubstr(id));

  EXPECT_THAT(paste(next_after_stop(folder)).output, HasSubstr("the-first"));
  fs::create_directory(home / "reports");
  EXPECT_TRUE(
      paste(run_krepro(home, {"report", folder, "--out", home / "reports"}).output).succeeded());
  EXPECT_TRUE(fs::exists(home / "reports" / ("krepro-" + id) / "summary.md"));

  // Each gets as far as reading that run, which is of another kind.
  RunResult cleared{
      .header = record_of(small_plan()).header, .cells = {}, .verdict = Verdict::pass};
  EXPECT_THAT(paste(next_after_run(cleared, folder)).output, HasSubstr(id));
  RunResult bisected = cleared;
  cleared.header.plan.backend_id = BackendId::ssh;
  cleared.header.plan.goal = Verification{.accept_mitigation = true};
  EXPECT_THAT(next_after_run(cleared, folder), HasSubstr("--accept-mitigation"));
  EXPECT_THAT(paste(next_after_run(cleared, folder)).errors,
              HasSubstr("that run verified no kernel"));
  bisected.header.plan.goal = Search{.over = SearchOver::kernel};
  bisected.search.emplace(SearchState{}).culprits = {"7.0.0"};
  EXPECT_THAT(next_after_run(bisected, folder),
              HasSubstr(shell_line({"--out", folder.parent_path()})));
  EXPECT_THAT(paste(next_after_run(bisected, folder)).errors, HasSubstr("that run has no cell"));
}

TEST_F(NextLine, OneThatHasNoNodesOrFileToNameNamesNone) {
  for (const char* text : {"", "all is well\n", "NCCL WARN Call to ibv_reg_mr_iova2 failed\n"})
    EXPECT_THAT(paste(run_krepro(home, {"explain", home.write("log", text)}).output).output,
                HasSubstr("KHO now"));
  EXPECT_TRUE(paste(run_krepro(home, {"nightly", "log"}).output).succeeded());
  EXPECT_TRUE(paste(next_after_nights(true, "", {})).succeeded());
  const Schedule tried{home.write("m.toml", "[qemu]\n[matrix]\nkernel = 'm.toml'"),
                       {parse_window("02:00-03:00"), "mail -s 'a b' me", 30, true},
                       {}};
  EXPECT_THAT(paste(next_after_nights(false, tried.matrix, tried.settings)).errors,
              AllOf(HasSubstr("from 02:00 to 03:00"), Not(HasSubstr("With no --notify")),
                    HasSubstr("Add --yes")));
}

TEST_F(NextLine, AKreproOutsideItsSourcesAndThePathNamesItselfAndNoDemo) {
  if (!list_directory("/sys/class/infiniband").empty()) GTEST_SKIP() << "this machine has RDMA";
  fs::create_directories(home / "usr/bin");
  fs::copy_file(KREPRO_BUILD_DIR "/bin/krepro", home / "usr/bin/krepro");
  fs::create_directory_symlink(KREPRO_BUILD_DIR "/libexec", home / "usr/libexec");
  Command run = krepro_command(home, {"run"});
  run.argv[0] = home / "usr/bin/krepro";
  Command next = pasted(run_command(run, 5min).output);
  ASSERT_THAT(next.argv.back(), HasSubstr(shell_line({run.argv[0], "check"})));
  next.environment.erase("PATH");
  EXPECT_THAT(run_command(next, 5min).output, HasSubstr("KHO now"));
}

TEST_F(NextLine, TheReportAfterBisectFromCoversBothRuns) {
  RunPlan plan = small_plan({"", "kho=off"});
  plan.backend_id = BackendId::local;
  store_played_run(home / "krepro", plan, {failing_scene(plan, 0), Scene(plan, 1)});
  const Finished search = run_krepro(home, {"bisect", "--from", "latest", "--budget", "1ms"});
  const Finished report = run_krepro(home, {"report", "latest", "--out", home.path()});
  ASSERT_TRUE(paste(report.output).succeeded()) << search.errors << report.errors;
  ASSERT_THAT(list_directory(home / "krepro"), SizeIs(2)) << search.errors;
  for (const fs::path& run : list_directory(home / "krepro"))
    EXPECT_TRUE(fs::exists(home / ("krepro-" + run.filename().string()) / "summary.md")) << run;
}

/// So that a new one cannot get round the tests above.
TEST_F(NextLine, NoneIsMadeByAnotherPathAndEachMakerIsTriedHere) {
  const fs::path root = KREPRO_SOURCE_DIR;
  std::set<std::string> spell_it, make_one;
  for (const fs::path& folder : list_directory(root)) {
    if (folder.filename() == "tests" || !fs::exists(folder / "CMakeLists.txt")) continue;
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      const std::string text = read_if_there(file);
      if (contains(text, "Next:")) spell_it.insert(file.lexically_relative(root));
      if (contains(text, "next_line(")) make_one.insert(file.lexically_relative(root));
    }
  }
  EXPECT_THAT(spell_it, ElementsAre("reports/text/next_line.hpp"));
  EXPECT_THAT(make_one, ElementsAre("cli/report.cpp", "reports/nodes/next_steps.cpp",
                                    "reports/text/next_line.hpp"));
  const std::string here = read_file(root / "tests/cli/next_line_test.cpp");
  const std::string makers = read_file(root / "reports/nodes/next_steps.hpp");
  for (const std::string_view word : split(makers, " (")) {
    // That one is tried through `explain`.
    if (!word.starts_with("next_after_") || word == "next_after_logs_alone") continue;
    EXPECT_TRUE(contains(here, std::string(word) + '(')) << word;
  }
}

}  // namespace
}  // namespace krepro
