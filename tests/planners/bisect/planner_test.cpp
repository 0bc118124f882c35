// The search's planner on journals written by hand.
#include "base/debian_version.hpp"
#include "planners/requests/search_candidates.hpp"
#include "planners/requests/search_config.hpp"
#include "reports/render/overview.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

using World = std::function<void(const Candidate&, Scene&)>;

void fail(Scene& scene, Trial trial = Scene::enomem()) {
  scene.set(BufferKind::held, {std::move(trial)});
}

RunRecord play_search(const RunPlan& plan, const World& world) {
  RunRecord record = record_of(plan);
  const auto planner = planner_for(plan);
  std::optional<Scene> scene;
  while (const auto intent = planner->next_intent(record.history, 0)) {
    record.history.apply(*intent);
    if (const auto* boot = std::get_if<BootStep>(&intent->step)) {
      const Candidate& probe = boot->probe.value();
      scene.emplace(plan).node().identity.cmdline.value = probe.cmdline;
      scene->node().identity.driver.value =
          probe.driver.empty() ? std::nullopt : std::optional(probe.driver);
      if (contains(probe.cmdline, "kho=on"))
        scene->node().exposures["kho"].state = FeatureState::on,
        scene->set(BufferKind::held, Scene::passes(plan, Reached::cma));
      world(probe, *scene);
    }
    record.history.apply(scene->answer(intent->step));
  }
  EXPECT_FALSE(work_remains(plan, record.history));
  return record;
}

const Search kPriced{.boot_cost_ms = 120s, .trial_cost_ms = 10s};

RunPlan kernel_search(Search search = kPriced) {
  RunPlan plan = small_plan();
  plan.kernels = {{"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"f"}};
  plan.pressures = {PressureKind::ballast};
  take_axis(search, plan);
  plan.goal = search;
  return plan;
}

std::string sentence_of(const RunRecord& record) { return headline(judge_run(record)).sentence; }

TEST(SearchPlanner, OtherFailuresFailedBootsAndWrongKernelsAreNoEvidence) {
  const RunRecord record = play_search(kernel_search(), [](const Candidate& probe, Scene& scene) {
    if (probe.kernel == "a") scene.node().identity.release.value = "another";
    if (probe.kernel == "b") scene.boot = {.fault = NodeFault{FaultKind::panic, "no root"}};
    if (probe.kernel == "c")
      fail(scene, {.outcome = Outcome::crash, .stage = "register", .error = "SIGSEGV"});
    if (probe.kernel >= "e") fail(scene);
  });
  EXPECT_THAT(sentence_of(record), testing::StartsWith("e is the first bad kernel"));
  EXPECT_EQ(record.history.visits().front().step.probe->kernel, "f")
      << "the bad end tells which failure is sought";
  for (const LoggedBoot& boot :
       read_search_log(record.header.plan, *record.header.plan.search(), record.history).boots)
    EXPECT_EQ(boot.trials > 0, boot.probe.kernel >= "d");
}

TEST(SearchPlanner, APassThatNeverReachedItsPressureClearsNothing) {
  const RunRecord record = play_search(kernel_search(), [](const Candidate& probe, Scene& scene) {
    if (probe.kernel == "f") return fail(scene);
    scene.node().exposures["kho"].state = FeatureState::on;
  });
  EXPECT_EQ(headline(judge_run(record)).word, "INCONCLUSIVE");
}

TEST(SearchPlanner, StopsAtItsBudgetWithTheRangeSoFarAndLearnsWhatABootCosts) {
  const RunRecord record =
      play_search(kernel_search({.budget_s = 500s}), [](const Candidate& probe, Scene& scene) {
        scene.boot.took_ms = 300s;
        if (probe.kernel >= "c") fail(scene);
      });
  EXPECT_THAT(sentence_of(record), HasSubstr("its time is up. So far it is one of 5 from b to f"));
  EXPECT_EQ(read_search_log(record.header.plan, *record.header.plan.search(), record.history)
                .time.costs.boot,
            300s);
}

/// The second of two cells fails, and their kernels differ in 10 options and `more`.
RunRecord ask_why(const BootTarget& bad, const std::string& more, const World& world,
                  std::size_t boots = 1, BackendId backend = BackendId::qemu) {
  RunResult run = judge(small_plan({"a=1", "b"}),
                        {Scene(small_plan({"a=1"})), failing_scene(small_plan({"b"}), 0)});
  CellResult failing = run.cells[1];
  static_cast<BootTarget&>(failing.asked) = bad;
  failing.boots_counted = failing.boots_failed = boots;
  for (Tally& tally : failing.tallies) tally.failed *= boots;
  run.header.plan.backend_id = backend;
  run.header.plan.ssh.nodes = {"spark1"};
  std::string config = more;
  for (int i = 10; i < 20; ++i) config += "\nCONFIG_O" + std::to_string(i) + "=y";
  return play_search(
      plan_why(kPriced, run, {run.cells[0], "CONFIG_MMU=y"}, {failing, "CONFIG_MMU=y\n" + config}),
      world);
}

TEST(SearchWhy, FindsTheAxisAndThenTheFewestArguments) {
  const RunRecord record =
      ask_why({"other", "a=2 b c=3 d e"}, "", [](const Candidate& probe, Scene& scene) {
        if (contains(probe.cmdline, "a=2") && contains(probe.cmdline, "d")) fail(scene);
      });
  EXPECT_THAT(sentence_of(record), testing::StartsWith("a=2 with d flips the result"));
  EXPECT_GE(judge_run(record).search->confidence, 0.95);
}

TEST(SearchWhy, AnOptionThatHasABootArgumentNeedsNoBuild) {
  const RunRecord record =
      ask_why({"other", "a=1"}, "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y\nCONFIG_ZSWAP_DEFAULT_ON=y",
              [](const Candidate& probe, Scene& scene) {
                if (probe.kernel == "other" && !contains(probe.cmdline, "kho=off")) fail(scene);
              });
  EXPECT_THAT(sentence_of(record),
              testing::StartsWith(
                  "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT flips the result; kho=off cures it"));
  for (const Visit& visit : record.history.visits()) EXPECT_FALSE(visit.step.probe->is_built());
}

TEST(SearchWhy, OneRebootSettlesASwitchWhereTheBadCellIsKnownToFailInEveryBoot) {
  const World kho = [](const Candidate& probe, Scene& scene) {
    if (probe.kernel == "other" && !contains(probe.cmdline, "kho=off")) fail(scene);
  };
  const std::string option = "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y";
  const RunRecord record = ask_why({"other", "a=1"}, option, kho, 5);
  EXPECT_THAT(sentence_of(record), HasSubstr("kho=off cures it"));
  EXPECT_THAT(record.history.visits(), SizeIs(1));
  EXPECT_THAT(sentence_of(ask_why(
                  {"other", "a=1"}, option, [](const Candidate&, Scene&) {}, 5, BackendId::ssh)),
              HasSubstr("could not reproduce"))
      << "the nodes have been cured since";
}

TEST(SearchWhy, RebuildsForTheRestAndBlamesTheKernelIfNoConfigDoesIt) {
  for (const bool is_config : {true, false}) {
    const RunRecord record = ask_why(
        {"other", "a=1"}, "CONFIG_ZSWAP_DEFAULT_ON=y", [&](const Candidate& probe, Scene& scene) {
          if (probe.kernel == "other" ||
              (is_config && probe.options && std::ranges::count(*probe.options, 7) > 0))
            fail(scene);
        });
    EXPECT_THAT(sentence_of(record),
                testing::StartsWith(is_config ? "CONFIG_O16 flips" : "kernel other flips"));
  }
}

TEST(SearchWhy, NamesNothingIfTheGoodCellFailsToo) {
  EXPECT_THAT(sentence_of(ask_why({"other", "a=1"}, "CONFIG_ZSWAP_DEFAULT_ON=y",
                                  [](const Candidate&, Scene& scene) { fail(scene); })),
              HasSubstr("no culprit"));
}

TEST(SearchCandidates, VersionsAreInTheOrderThatDpkgHas) {
  const std::vector<std::string> versions = {"6.17.0-999-nvidia",
                                             "6.17.0-1032-nvidia",
                                             "7.0.0-1019.19~24.04.2",
                                             "7.0.0-1019.19",
                                             "7.0.0-1019.19+1",
                                             "7.0~rc1",
                                             "7.0",
                                             "7.00",
                                             "7.0a",
                                             "1:0.9",
                                             "580.95.05",
                                             "580.173.02"};
  for (const std::string& one : versions) {
    for (const std::string& other : versions)
      EXPECT_EQ(is_older_version(one, other),
                run_command({{"dpkg", "--compare-versions", one, "lt", other}}, 1min).succeeded())
          << one << ' ' << other;
  }
  EXPECT_THAT(
      versions_between({"2.9.1", "2.30.7", "2.28.9", "2.31.2", "2.28.9"}, "2.27.3", "2.30.7"),
      ElementsAre("2.27.3", "2.28.9", "2.30.7"));
}

TEST(Why, CellsThatDifferInAnNcclWhichTheTestDoesNotUseAreSearchedLikeAnyOthers) {
  RunPlan plan = small_plan();
  plan.nccls = {"2.28.9", "2.30.7"};
  plan.pressures = {PressureKind::ballast};
  Search& search = plan.goal.emplace<Search>(kPriced);
  search.over = SearchOver::why;
  search.signature = "ENOMEM";
  search.candidates = {{.kernel = "good", .nccl = "2.28.9"}, {.kernel = "bad", .nccl = "2.30.7"}};
  const RunRecord record = play_search(plan, [](const Candidate& probe, Scene& scene) {
    if (probe.kernel == "bad") fail(scene);
  });
  EXPECT_THAT(judge_run(record).search.value().culprits, ElementsAre("kernel bad"));
}

}  // namespace
}  // namespace krepro
