// Nights, and following a run, by the real program. This machine is the node, and nothing reboots.
#include <fmt/format.h>

#include "base/json.hpp"
#include "nightly/night_store.hpp"
#include "planners/runs/run_store.hpp"
#include "tests/cli/played_run.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// As a real machine, which a matrix file makes of it only beside others.
RunPlan plan_on_this_node(const std::string& matrix) {
  RunPlan plan = RunPlan{make_plan(Config{"m.toml", "nodes = 'local'\n" + matrix}, {})};
  plan.backend_id = BackendId::ssh;
  return plan;
}

/// As its controller leaves it when it reboots.
void leave_night_in(const TempDir& home, const std::string& id, NightJob job) {
  const NightStore store(home / "krepro");
  const NightlySettings settings{{}, "cat >>" + shell_line({home / "told"})};
  store.save("tonight", Schedule{home.write("m.toml", "tests = 'reg-mr'"), settings, {}});
  store.save(Night{.id = id,
                   .closes_s = std::chrono::seconds(std::time(nullptr)) + 4h,
                   .jobs = {std::move(job)}});
}

TEST(NightlyCommand, ANightOnWhichAllIsSlowerTellsTheOwnerWhoCanAcceptIt) {
  const TempDir home;
  int nights = 0;
  const auto night_taking = [&](double seconds) {
    RunPlan plan = small_plan();
    plan.custom =
        RunPlan{make_plan(Config{"m.toml",
                                 "[[test]]\ncommand = 'job'\nmeasure = '(.)'\nbetter = 'lower'"},
                          {})}
            .custom;
    plan.night = std::to_string(++nights);
    Scene scene(plan);
    for (TestResults& test : scene.tests) {
      Batch& batch = test.nodes.at(0).batches.at(0);
      if (batch.tested.is_own()) batch.trials.at(0).measured = seconds;
    }
    const RunFolder run = store_played_run(home / "krepro", plan, {scene});
    leave_night_in(home, plan.night, {.run = run.path.filename()});
    return exit_code(run_krepro(home, {"resume", "--at-boot", run.path}));
  };
  EXPECT_EQ(night_taking(10), 0);
  EXPECT_EQ(exit_code(run_krepro(home, {"nightly", "accept-speed"})), 2);
  EXPECT_EQ(night_taking(20), 3);
  EXPECT_THAT(read_if_there(home / "told"), HasSubstr("50% slower"));
  EXPECT_EQ(exit_code(run_krepro(home, {"nightly", "accept-speed"})), 0);
  EXPECT_EQ(night_taking(20), 0);
}

TEST(NightlyCommand, RetryAllowsOnlyWhatIsNamed) {
  const TempDir home;
  const NightStore store(home / "krepro");
  store.save(Night{.id = "1",
                   .state = NightState::tested,
                   .jobs = {{.unbootable = {{"7.0.0-1", ""}, {"7.0.0-2", ""}}}}});
  EXPECT_EQ(exit_code(run_krepro(home, {"nightly", "retry", "7.0.0-3"})), 2);
  EXPECT_EQ(exit_code(run_krepro(home, {"nightly", "retry", "7.0.0-1"})), 0);
  EXPECT_THAT(store.nights().at(0).jobs.at(0).barred(), ElementsAre(BootTarget{"7.0.0-2", ""}));
  EXPECT_EQ(exit_code(run_krepro(home, {"nightly", "retry"})), 0);
  EXPECT_THAT(store.nights().at(0).jobs.at(0).barred(), IsEmpty());
}

TEST(NightlyCommand, WhicheverRecordIsUnreadableAfterARestartTheNodesGoHomeAtOnce) {
  for (const std::string damaged : {"journal", "journal of no night", "night", "schedule"}) {
    const TempDir home;
    RunPlan plan = plan_on_this_node("");
    plan.ssh.after = "touch " + shell_line({home / "home"});
    plan.night = damaged == "journal of no night" ? "" : "1";
    const RunFolder run = create_run(home / "krepro", plan, std::nullopt);
    if (!plan.night.empty())
      leave_night_in(home, "1",
                     {.kind = JobKind::kernel, .version = "7.0.0-2", .run = run.path.filename()});
    const fs::path file = damaged == "night"      ? home / "krepro/nightly/nights/1.json"
                          : damaged == "schedule" ? home / "krepro/nightly/tonight.json"
                                                  : run.journal();
    write_file(file, read_file(file) + "{\n");
    const Finished resumed = run_krepro(home, {"resume", "--at-boot", run.path});
    EXPECT_EQ(exit_code(resumed), 3) << damaged << resumed.errors;
    EXPECT_TRUE(fs::exists(home / "home")) << damaged;
    if (damaged != "journal") continue;
    const Night night = NightStore(home / "krepro").nights().at(0);
    EXPECT_EQ(night.state, NightState::stopped);
    EXPECT_THAT(night.jobs.at(0).barred(), SizeIs(1)) << "nothing says any more that it boots";
  }
}

TEST(StatusCommand, FollowsARunWithNoRebootsToItsEnd) {
  for (const BackendId backend : {BackendId::local, BackendId::ssh}) {
    const TempDir home;
    const Json wait =
        fmt::format("cd {}; touch begun; until [ -e end ] || [ ! -e begun ]; do sleep 0.05; done",
                    shell_line({home.path()}));
    RunPlan plan = plan_on_this_node("tests = []\n[[test]]\ncommand = " + wait.dump());
    plan.backend_id = backend;
    Child run(
        krepro_command(home, {"resume", create_run(home / "krepro", plan, std::nullopt).path}));
    ASSERT_TRUE(eventually([&] { return fs::exists(home / "begun") || run.wait(after(5ms)); }));
    ASSERT_TRUE(fs::exists(home / "begun")) << run.errors();
    Child status(krepro_command(home, {"status", "-f"}));
    EXPECT_THAT(status.read_line(after(1min)).value_or(""), HasSubstr("is going on"))
        << name_of(backend);
    home.write("end", "");
    EXPECT_TRUE(run.wait(after(5min)));
    EXPECT_TRUE(status.wait(after(5min)));
    EXPECT_THAT(status.output(), HasSubstr("is over")) << name_of(backend);
  }
}

}  // namespace
}  // namespace krepro
