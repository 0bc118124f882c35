#include "reports/bundle.hpp"
#include "reports/markdown.hpp"
#include "reports/terminal.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

RunResult regression() {
  const Plan plan = small_plan({"", "kho=off"});
  Scene bad(plan, 0);
  bad.node().kho.state = KhoState::on;
  bad.node().cma_free_kib = 9'750'000;
  bad.set(BufferKind::plain, Scene::passes(plan, Reached::cma));
  bad.under_pressure(BufferKind::held).trials.assign(3, Scene::enomem());
  return judge(plan, {bad, Scene(plan, 1)});
}

TEST(Terminal, LeadsWithTheVerdictThenTheTable) {
  EXPECT_THAT(render_terminal(regression(), false),
              testing::StartsWith(
                  R"(REGRESSION  ibv_reg_mr_iova2 fails with ENOMEM on 7.0.0; kho=off cures it.

kernel  boot args  KHO  CmaTotal/Free  control  reg-mr idle  reg-mr, memory full  verdict
7.0.0   as is      on   0 / 9.3G       0/6      0/3          3/3 ENOMEM           fail
7.0.0   kho=off    off  0 / 0          0/6      0/3          0/3                  pass
)"));
  EXPECT_THAT(render_terminal(regression(), false),
              HasSubstr("a rate under 63.2% (95% confidence)"));
  EXPECT_THAT(render_terminal(regression(), true), HasSubstr("\x1b[31mfail"));
}

TEST(Terminal, ARunThatHasNotBegunIsNotGreen) {
  const std::string text = render_terminal(judge_run(record_of(small_plan())), false);
  EXPECT_THAT(text, AllOf(testing::StartsWith("INCONCLUSIVE"), Not(HasSubstr("pass")),
                          Not(HasSubstr("0/"))));
}

TEST(Reports, ANodesTextStaysText) {
  const Plan plan = small_plan();
  Scene scene(plan);
  scene.boot.fault = {FaultKind::panic, "\x1b[2J<img src=x>|[a](b)\n# `c` _d_"};
  const RunResult run = judge(plan, {scene});
  EXPECT_THAT(render_terminal(run, false), Not(HasSubstr("\x1b")));
  EXPECT_THAT(render_markdown(run), HasSubstr(R"(\[2J\<img src=x\>\|\[a\](b) \# \`c\` \_d\_)"));
  EXPECT_EQ(escape_markdown("ibv_reg_mr_iova2"), "ibv_reg_mr_iova2");
}

TEST(Markdown, GivesTheCommandThatFailedQuotedForAShell) {
  RunResult run = regression();
  run.header.plan.reg_mr.device = "a;b";
  EXPECT_EQ(
      reproducer_line(run.header.plan, run.cells[0].asked, run.cells[0].failing_tally()->tested),
      "./reg-mr --buffer=plain,held --size=1M '--device=a;b' --trials=3 --pressure=ballast "
      "--floor=8");
  EXPECT_THAT(read_file(KREPRO_SOURCE_DIR "/repro/reg_mr.cpp"),
              HasSubstr(build_line(TestKind::reg_mr)));
  for (const TestKind program : {TestKind::allreduce, TestKind::graph, TestKind::fabric}) {
    EXPECT_THAT(read_file(KREPRO_SOURCE_DIR "/repro/" + name_of(program) + ".cpp"),
                HasSubstr(build_line(program)));
  }
}

TEST(Bundle, TakesNothingFromOutsideTheRunAndWritesNothingOutsideItsFolder) {
  const TempDir dir;
  dir.write("run/visits/0/kept.log", "x");
  dir.write("run/scratch/initramfs", "x");
  fs::create_symlink(dir.write("secret", "x"), dir / "run/visits/0/link");
  RunResult run = regression();
  run.header.id = "../x";
  const fs::path bundle = write_bundle({dir / "run"}, run, dir / "out");
  EXPECT_EQ(bundle, dir / "out/krepro----x.tar.gz");
  EXPECT_THAT(run_command({{"tar", "-tzf", bundle}}, 1min).output,
              AllOf(HasSubstr("kept.log"), Not(HasSubstr("link")), Not(HasSubstr("initramfs"))));
}

}  // namespace
}  // namespace krepro
