// A cure's plan, its planner and its answers.
#include "diagnosis/findings/catalogue.hpp"
#include "planners/controller/preflight.hpp"
#include "planners/requests/cure_config.hpp"
#include "reports/render/overview.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// Its headline, after "kept, " if it asked the nodes to keep the boot.
std::string play_cure(const std::function<void(Scene&)>& spoil, bool nodes_keep_it = true) {
  RunPlan plan = small_plan({"kho=off"});
  plan.backend_id = BackendId::ssh;
  plan.ssh.nodes = {"a"};
  plan.home_driver = "580.1";
  plan.goal = Cure{{"1"}, {1}};
  Scene scene(plan);
  for (const BufferKind buffer : plan.reg_mr.buffers) scene.set(buffer, Scene::passes(plan));
  scene.node().identity.cmdline.value = "kho=off";
  scene.node().identity.driver.value = "580.1";
  scene.node().ports = {{.device = "mlx5_0", .netdev = "eth1", .addresses = {{}}}};
  spoil(scene);
  RunRecord record = record_of(plan);
  bool was_asked = false;
  while (const auto intent = planner_for(plan)->next_intent(record.history, 0)) {
    record.history.apply(*intent);
    if (std::holds_alternative<KeepStep>(intent->step)) {
      was_asked = true;
      record.history.apply(KeepResult{0, nodes_keep_it ? "" : "a: dpkg is busy."});
    } else if (std::holds_alternative<HomeStep>(intent->step)) {
      record.history.apply(HomeResult{0, "", was_asked && nodes_keep_it});
    } else {
      record.history.apply(scene.answer(intent->step));
    }
  }
  const Headline top = headline(judge_run(record));
  return (was_asked ? "kept, " : "") + top.word + ": " + top.sentence;
}

auto begins_and_has(const char* start, const char* part) {
  return AllOf(testing::StartsWith(start), HasSubstr(part));
}

TEST(Cure, ABootIsKeptOnlyIfItsDriverItsPortsAndItsTestsAreWell) {
  EXPECT_THAT(play_cure([](Scene&) {}), begins_and_has("kept, CURED", "with kho=off"));
  EXPECT_THAT(play_cure([](Scene&) {}, false),
              begins_and_has("kept, INCONCLUSIVE", "dpkg is busy"));
  EXPECT_THAT(play_cure([](Scene& scene) {
                scene.under_pressure(BufferKind::cuda_host_alloc).trials.back() = Scene::enomem();
              }),
              begins_and_has("FAIL", "ENOMEM"));
  EXPECT_THAT(play_cure([](Scene& scene) { scene.node().identity.driver.value.reset(); }),
              begins_and_has("FAIL", "did not load on node 0 (a)"));
  EXPECT_THAT(play_cure([](Scene& scene) { scene.node().ports.front().addresses.clear(); }),
              begins_and_has("INCONCLUSIVE", "0 of its 1 live RDMA port"));
  EXPECT_THAT(play_cure([](Scene& scene) {
                scene.node().findings = {make_finding(FindingId::kho_active, "")};
              }),
              begins_and_has("FAIL", "KHO is still on"));
  EXPECT_THAT(play_cure([](Scene& scene) { scene.node().identity.cmdline.value = ""; }),
              begins_and_has("INCONCLUSIVE", "kho=off"));
}

TEST(Cure, ItsPlanHasOneBootAndTheVendorsPackageOnlyForItsOwnArgument) {
  const RunPlan plan =
      plan_cure(std::nullopt, {.cmdlines = {"quiet kho=off"}, .nodes = {"a", "b"}});
  EXPECT_THAT(plan.built_in, ElementsAre("reg-mr", "fabric"));
  EXPECT_THAT(plan.cure()->lasting.mitigations, ElementsAre("nvidia-spark-grub-kho"));
  const RunPlan alone = plan_cure(Config{"m.toml", "[matrix]\nkernel = ['1', '2']\nboots = 3"},
                                  {.cmdlines = {"kho=on"}, .nodes = {"local"}});
  EXPECT_TRUE(alone.reboots());
  EXPECT_EQ(boots_left(alone, History()), 1);
  EXPECT_THAT(alone.cure()->lasting.mitigations, IsEmpty());
  EXPECT_THAT(error_from([] { plan_cure(std::nullopt, {.cmdlines = {" "}, .nodes = {"a"}}); }),
              HasSubstr("--cmdline is empty"));
}

TEST(Cure, AContainerWrapsEveryTestButTheFabricsAndItsNameStaysText) {
  const RunPlan plan = plan_cure(
      std::nullopt, {.cmdlines = {"kho=off"}, .nodes = {"a", "b"}, .container = "nvcr.io/a/b:1"});
  EXPECT_TRUE(plan.has_nccl_test());
  for (const TestSpec& test : plan.tests())
    EXPECT_EQ(test.wrap.ends_with("--entrypoint= nvcr.io/a/b:1"), !test.kind.checks_links);
  for (const char* name : {"a; b", "--privileged", ""})
    EXPECT_THAT(error_from([&] { make_plan(std::nullopt, {.container = name}); }),
                HasSubstr("no name for an image"));
  EXPECT_THAT(error_from([] {
                make_plan(Config{"m.toml", "wrap = 'env'\ncontainer = 'a'"}, {});
              }),
              HasSubstr("Keep one"));
}

TEST(Cure, ItsPlanWarnsOfAListThatItReplacesAndOfArgumentsThatAreDue) {
  const auto cautions_for = [](const char* edit, const char* release) {
    RunPlan plan = plan_cure(std::nullopt, {.cmdlines = {edit}, .nodes = {"a"}});
    const Survey survey{.release = "7.0.0-1",
                        .driver = "",
                        .proven = {},
                        .blockers = {},
                        .install_plans = {{release}},
                        .has_watchdog = true,
                        .arguments = "initcall_blacklist=a",
                        .upgradable_arguments = {"vendor-bl"}};
    return fmt::format("{}", fmt::join(judge_surveys(plan, {survey}, std::nullopt).cautions, "\n"));
  };
  EXPECT_THAT(cautions_for("initcall_blacklist=b", "7.0.0-1"),
              AllOf(HasSubstr("replaces initcall_blacklist=a"), Not(HasSubstr("vendor-bl"))));
  EXPECT_THAT(cautions_for("initcall_blacklist=a,b", "7.0.0-2"),
              AllOf(Not(HasSubstr("replaces")), HasSubstr("--only-upgrade vendor-bl")));
}

}  // namespace
}  // namespace krepro
