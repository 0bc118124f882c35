// What krepro does with a run that this user did not start, and who can read what it stores.
#include <sys/stat.h>

#include "base/json.hpp"
#include "nightly/night_store.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

class Trust : public testing::Test {
 protected:
  static constexpr const char* kId = "20260102-030405-678";

  Trust() {
    const fs::path ssh = home.write("bin/ssh", "#!/bin/sh\n: >\"$XDG_STATE_HOME/ran\"; exit 255\n");
    fs::permissions(ssh, fs::perms::owner_all);
  }

  /// With an ssh that only leaves the mark.
  Finished krepro(std::vector<std::string> arguments) const {
    Command command = krepro_command(home, std::move(arguments));
    command.argv.insert(command.argv.begin(),
                        {"env", "PATH=" + (home / "bin").string() + ":/usr/bin:/bin"});
    return run_command(command, 5min);
  }
  bool something_ran() const { return fs::remove(home / "ran"); }

  void expect_refusal(const std::vector<std::string>& arguments) const {
    SCOPED_TRACE(shell_line(arguments));
    const Finished finished = krepro(arguments);
    EXPECT_EQ(exit_code(finished), 2);
    EXPECT_THAT(finished.errors, HasSubstr("not a run that you started"));
    EXPECT_FALSE(something_ran());
  }

  /// A search that has yet to take its first step, and whose switch leaves the mark.
  fs::path unfinished_run(const fs::path& name) const {
    const std::string stored =
        read_file(KREPRO_SOURCE_DIR "/tests/data/search-format-1/journal.jsonl");
    Json header = parse_json(split_lines(stored).front());
    header["id"] = kId;
    header["plan"]["search"]["commands"]["switch_to"] = ": >ran";
    header["plan"]["search"]["commands"]["folder"] = home.path();
    return home.write(name / "journal.jsonl", dump_json(header) + '\n').parent_path();
  }

  /// Its first cell, or its control, fails.
  fs::path finished_run_on_nodes(const fs::path& name, RunPlan plan) const {
    plan.backend_id = BackendId::ssh;
    plan.ssh.nodes = {"theirs.invalid"};
    const RunFolder folder{home / name};
    create_journal(folder.journal(), {kJournalFormat, "0", kId, "now", plan});
    OpenRun opened(folder.journal());
    std::optional<Scene> scene;
    while (const auto intent = planner_for(plan)->next_intent(opened.record.history, 0)) {
      if (const auto* boot = std::get_if<BootStep>(&intent->step))
        scene = boot->cell == 0 ? failing_scene(plan, 0) : Scene(plan, boot->cell);
      opened.journal.append(*intent);
      opened.journal.append(scene.value().answer(intent->step));
    }
    return folder.path;
  }

  TempDir home;
};

TEST_F(Trust, ResumeRunsNothingOfARunFromElsewhereWhateverItIsCalled) {
  const fs::path own = unfinished_run(fs::path("krepro") / kId);
  for (const fs::path& name : {fs::path("theirs"), fs::path("downloads") / kId,
                               fs::path("krepro/krepro-" + std::string(kId))}) {
    const fs::path run = unfinished_run(name);
    expect_refusal({"resume", run, "--yes"});
    expect_refusal({"resume", run, "--at-boot"});
    EXPECT_THAT(list_directory(run), SizeIs(1));
  }
  home.write(own.lexically_relative(home.path()) / "SHA256SUMS", "");  // a bundle, renamed
  expect_refusal({"resume", kId});
}

TEST_F(Trust, RunsAsAnEarlierReleaseStoredThemStillResumeAndBecomePrivate) {
  const fs::path in_store = unfinished_run(fs::path("krepro") / kId);
  EXPECT_EQ(exit_code(krepro({"resume", "--at-boot", in_store})), 0);
  EXPECT_TRUE(something_ran());
  fs::remove_all(in_store);

  const fs::path with_out = unfinished_run(fs::path("out") / kId);
  fs::permissions(with_out, fs::perms(0755));
  fs::create_directory_symlink(with_out, in_store);
  EXPECT_EQ(exit_code(krepro({"resume", with_out})), 0);
  EXPECT_TRUE(something_ran());
  EXPECT_EQ(fs::status(with_out).permissions(), fs::perms::owner_all);
}

TEST_F(Trust, AFinishedRunFromElsewhereIsShownButItsNodesAreNeverContacted) {
  const fs::path run = finished_run_on_nodes("krepro/krepro-theirs", small_plan({"", "kho=off"}));
  home.write("krepro/krepro-theirs/scratch/kept", "");
  EXPECT_EQ(exit_code(krepro({"resume", run})), 1);
  EXPECT_TRUE(fs::exists(run / "scratch/kept"));
  EXPECT_EQ(exit_code(krepro({"report", run, "--out", home / "out"})), 0);
  expect_refusal({"bisect", "--from", run, "--yes"});
  expect_refusal({"bisect", "--from", run, "--plan"});
  for (const char* command : {"status", "restore"}) {
    EXPECT_THAT(krepro({command}).errors, HasSubstr("no nodes are named")) << command;
    EXPECT_FALSE(something_ran()) << command;
  }
}

TEST_F(Trust, AVerificationFromElsewhereLiftsNoHolds) {
  RunPlan plan = small_plan();
  plan.goal = Verification{.lift_holds = true};
  plan.listed_targets = {{"bad", ""}, {"new", ""}, {"new", ""}};
  const fs::path run = finished_run_on_nodes("theirs", plan);
  EXPECT_THAT(krepro({"resume", run}).output, HasSubstr("new"));
  EXPECT_FALSE(fs::exists(RunFolder{run}.lift_mark()));
  expect_refusal({"verify", "--from", run, "--lift-holds", "--yes"});
}

TEST_F(Trust, ARunFromElsewhereCannotHaveAnotherReportedWithIt) {
  const fs::path run = finished_run_on_nodes("theirs", small_plan());
  home.write("theirs/origin", finished_run_on_nodes("mine", small_plan()).string());
  const Json report = parse_json(krepro({"report", run, "--json", "--out", home / "out"}).output);
  EXPECT_TRUE(report.contains("bundle"));
  EXPECT_FALSE(report.contains("from_bundle"));
}

TEST_F(Trust, RunsNightsAndReportsArePrivateAndTheUsersCommandsKeepTheirUmask) {
  const mode_t usual = umask(0);
  const std::string list = home.write("list", "1\n2\n");
  const std::string test = R"(: >"$XDG_STATE_HOME/made"; [ $KREPRO_CANDIDATE = 1 ])";
  krepro({"bisect", "--candidates", list, "--switch", "true", "--test", test});
  const fs::path in_store = list_directory(home / "krepro").at(0);
  krepro({"run", home.write("m.toml", "[matrix]\nboots = 1"), "--device=absent", "--out",
          home / "out"});
  const fs::path with_out = list_directory(home / "out").at(0);
  krepro({"report", finished_run_on_nodes("failed", small_plan()), "--out", home / "report"});
  const NightStore nights(home / "store");
  nights.reserve_room();
  nights.save(Night{.id = "1", .date = "2026-01-02"});
  umask(usual);

  std::vector<fs::path> stored = {home / "krepro",
                                  in_store,
                                  in_store / "journal.jsonl",
                                  with_out,
                                  with_out / "matrix.toml",
                                  home / "store/nightly",
                                  home / "store/nightly/spare/0",
                                  home / "store/nightly/nights/1.json"};
  EXPECT_THAT(list_directory(home / "report"), SizeIs(3));
  stored.insert(stored.end(), fs::recursive_directory_iterator(home / "report"), {});
  for (const fs::path& path : stored)
    EXPECT_EQ(fs::status(path).permissions() & fs::perms(0077), fs::perms::none) << path;
  EXPECT_EQ(fs::status(home / "made").permissions(), fs::perms(0666));
  EXPECT_EQ(fs::status(home / "out").permissions(), fs::perms::all);
}

}  // namespace
}  // namespace krepro
