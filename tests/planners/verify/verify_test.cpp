// The verifier's planner and its answers, on journals written by hand.
#include <random>

#include "diagnosis/findings/catalogue.hpp"
#include "planners/controller/lifting.hpp"
#include "planners/requests/known_bad.hpp"
#include "reports/render/verification_report.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// Spoils the scene of one boot, given which boot of that part it is.
using Spoiler = std::function<void(VerifyPart, std::size_t, Scene&)>;

RunPlan verify_plan(const std::string& cmdline = "") {
  RunPlan plan = small_plan();
  plan.goal = Verification();
  plan.listed_targets = {{"bad", "-kho"}, {"new", cmdline}, {"new", "-kho"}};
  return plan;
}

void bite(Scene& scene) { scene.under_pressure(BufferKind::held).trials.back() = Scene::enomem(); }

RunResult play_verification(const RunPlan& plan, const Spoiler& spoil) {
  std::map<std::size_t, std::size_t> boots;
  const RunRecord record = play_boots(plan, [&](const BootStep& boot) {
    const std::string edit = plan.targets().at(boot.cell).cmdline;
    Scene scene(plan);
    scene.node().identity.cmdline.value = edit.starts_with('-') ? "" : edit;
    spoil(static_cast<VerifyPart>(boot.cell), boots[boot.cell]++, scene);
    return scene;
  });
  EXPECT_FALSE(work_remains(plan, record.history));
  return judge_run(record);
}

/// The control fails in every boot, and `spoil` has the candidate's last.
std::string answer_if(const std::function<void(Scene&)>& spoil,
                      const RunPlan& plan = verify_plan()) {
  const Headline top =
      headline(play_verification(plan, [&](VerifyPart part, std::size_t boot, Scene& scene) {
        if (part == kControl) bite(scene);
        if (part == kAsConfigured && boot == 2) spoil(scene);
      }));
  return top.word + ": " + top.sentence;
}

auto answered(const char* word, const char* why) {
  return AllOf(testing::StartsWith(word), HasSubstr(why));
}

TEST(Verify, ARarerFailureOnTheControlDemandsMoreBootsOfTheCandidate) {
  for (const auto& [every, needed] : {std::pair(1U, 3U), {2U, 9U}, {3U, 14U}}) {
    const RunResult run = play_verification(
        verify_plan(), [every = every](VerifyPart part, std::size_t boot, Scene& scene) {
          if (part == kControl && (boot + 1) % every == 0) bite(scene);
        });
    EXPECT_EQ(run.verification->answer, Answer::fixed);
    EXPECT_EQ(run.verification->usual.boots, needed);
    EXPECT_EQ(run.verification->bare.boots, 0) << "there was no mitigation to remove";
  }
}

TEST(Verify, AKernelAsBadAsTheControlIsClearedNoMoreOftenThanItsBoundSays) {
  // The rule by itself, which is quick enough to count; the test above ties the planner to it.
  std::mt19937 random(7);
  for (const double rate : {0.05, 0.2, 0.35, 0.5, 0.8}) {
    std::bernoulli_distribution fails(rate);
    constexpr int kRuns = 20'000;
    int cleared = 0;
    for (int run = 0; run < kRuns; ++run) {
      std::size_t boots = 0, failed = 0;
      for (; failed < 3 && boots < (failed > 0 ? kMaxControlBoots : 5); ++boots)
        failed += fails(random) ? 1U : 0U;
      std::size_t left = boots_to_clear(boots, failed, 0.95);
      if (left > kMaxCandidateBoots) continue;
      while (left > 0 && !fails(random)) --left;
      cleared += left == 0 ? 1 : 0;
    }
    EXPECT_LE(cleared, kRuns / 20) << rate;
  }
}

TEST(Verify, AControlThatDoesNotFailInADecidingTestClearsNothing) {
  const std::map<std::string, std::function<void(std::size_t, Scene&)>> controls = {
      {"passed all of 5 boots", [](std::size_t, Scene&) {}},
      {"it did not boot",
       [](std::size_t, Scene& scene) {
         scene.boot = {.fault = NodeFault{FaultKind::panic, "x"}};
       }},
      {"the control failed",
       [](std::size_t, Scene& scene) { scene.set(BufferKind::plain, {Scene::enomem()}); }},
      {"too seldom", [](std::size_t boot, Scene& scene) {
         if (boot == 0) bite(scene);
       }}};
  for (const auto& control : controls) {
    const RunResult run =
        play_verification(verify_plan(), [&](VerifyPart part, std::size_t boot, Scene& scene) {
          EXPECT_EQ(part, kControl);
          control.second(boot, scene);
        });
    EXPECT_EQ(run.verdict, Verdict::inconclusive);
    EXPECT_THAT(run.verification->reason, HasSubstr(control.first));
    EXPECT_EQ(verification_comment(run), "");
  }
}

TEST(Verify, OneBadBootOfTheCandidateIsEnough) {
  EXPECT_THAT(answer_if([](Scene&) {}), answered("FIXED", "with no mitigation"));
  EXPECT_THAT(answer_if(bite), answered("BROKEN", "ENOMEM"));
  EXPECT_THAT(answer_if([](Scene& scene) {
                scene.boot = {.fault = NodeFault{FaultKind::reset, ""}};
              }),
              answered("BROKEN", "did not boot"));
  EXPECT_THAT(answer_if([](Scene& scene) {
                scene.boot = {.fault = NodeFault{{}, "no network"}};
              }),
              answered("INCONCLUSIVE", "no network"));
  EXPECT_THAT(answer_if([](Scene& scene) {
                scene.tests[0].nodes[0].other_log = {
                    {{}, "NVRM: Xid (PCI:000f:01:00): 79, GPU has fallen off the bus."}};
              }),
              answered("BROKEN", "Xid"));
  EXPECT_THAT(answer_if([](Scene& scene) {
                scene.node().findings = {make_finding(FindingId::kernel_log_unreadable, "")};
              }),
              answered("INCONCLUSIVE", "log cannot be read"));
}

TEST(Verify, AnOopsAtAnEarlierBootIsNotForgotten) {
  const RunResult run =
      play_verification(verify_plan(), [](VerifyPart part, std::size_t boot, Scene& scene) {
        if (part == kControl) bite(scene);
        if (part == kAsConfigured && boot == 0)
          scene.node().findings = {make_finding(FindingId::kernel_oops, "")};
      });
  EXPECT_EQ(run.verification->answer, Answer::broken);
}

TEST(Verify, ACandidateThatPanicsAsItsOwnControlIsBroken) {
  RunPlan plan = verify_plan();
  plan.verification()->control_is_forced = true;
  const RunResult run = play_verification(plan, [](VerifyPart, std::size_t, Scene& scene) {
    scene.boot = {.fault = NodeFault{FaultKind::panic, "no root"}};
  });
  EXPECT_EQ(run.verification->answer, Answer::broken);
  EXPECT_THAT(run.verification->reason, HasSubstr("did not boot (panic)"));
}

TEST(Verify, TheDefaultControlIsAKnownBadKernelOfTheCandidatesFlavour) {
  EXPECT_THAT(known_bad_releases("7.0.0-1030-nvidia"), ElementsAre("7.0.0-1019-nvidia"));
  EXPECT_THAT(known_bad_releases("7.0.0-1030-nvidia-64k"), IsEmpty());
  RunPlan plan = verify_plan();
  plan.verification()->control_is_forced = true;
  take_as_control(plan, "7.0.0-1019-nvidia");
  EXPECT_EQ(plan.targets().at(kControl), (BootTarget{"7.0.0-1019-nvidia", "-kho"}));
  EXPECT_FALSE(plan.verification()->control_is_forced);
}

TEST(Verify, AFixInTheDriverIsClearedOnlyByAControlOnWhichCudaFailed) {
  const RunPlan plan = verify_plan();
  for (const bool cuda_fails_on_control : {true, false}) {
    const RunResult run = play_verification(plan, [&](VerifyPart part, std::size_t, Scene& scene) {
      scene.node().identity.gpus.value = {"000f:01:00.0"};
      for (const BufferKind buffer : {BufferKind::cuda_host_alloc, BufferKind::cuda_host_register})
        scene.set(buffer, Scene::passes(plan));
      bite(scene);
      if (part == kControl && cuda_fails_on_control)
        scene.under_pressure(BufferKind::cuda_host_alloc).trials.back() = Scene::enomem();
    });
    EXPECT_EQ(run.verification->answer,
              cuda_fails_on_control ? Answer::fixed : Answer::inconclusive);
    EXPECT_EQ(run.verification->control.boots, cuda_fails_on_control ? 3 : 5);
  }
}

TEST(Verify, EveryTestThatRanOnTheControlMustRunOnTheCandidate) {
  const RunPlan plan = verify_plan();
  const RunResult run = play_verification(plan, [&](VerifyPart part, std::size_t, Scene& scene) {
    if (part != kControl) return;
    bite(scene);
    scene.set(BufferKind::cuda_malloc, Scene::passes(plan));
  });
  EXPECT_EQ(run.verification->answer, Answer::inconclusive);
  EXPECT_THAT(run.verification->reason, HasSubstr("ran on the control, but not"));
}

TEST(Verify, PassingOnlyWithTheNodesOrTheUsersMitigationIsMaskedUnlessAccepted) {
  for (const std::string given : {"", "mem=1G"}) {
    RunPlan plan = verify_plan(given);
    for (const bool accept : {false, true}) {
      plan.verification()->accept_mitigation = accept;
      const RunResult run =
          play_verification(plan, [&](VerifyPart part, std::size_t boot, Scene& scene) {
            if (part == kControl || (part == kUnmitigated && boot == 2)) bite(scene);
            if (part == kAsConfigured && given.empty())
              scene.node().identity.cmdline.value = "ro kho=0";
          });
      EXPECT_EQ(run.verification->answer, Answer::masked);
      EXPECT_EQ(run.verification->mitigation, given.empty() ? "kho=0" : given);
      EXPECT_EQ(run.verdict, accept ? Verdict::pass : Verdict::fail);
    }
  }
  EXPECT_THAT(answer_if([](Scene&) {}, verify_plan("kho=off")),
              answered("FIXED", "with kho=off and without"));
}

TEST(Verify, CudaMemoryIsCommittedOnlyOnceTheBallastHasProvedTooWeak) {
  RunPlan plan = verify_plan();
  plan.pressures.push_back(PressureKind::cuda);
  for (const bool ballast_bites : {true, false}) {
    const RunResult run = play_verification(plan, [&](VerifyPart part, std::size_t, Scene& scene) {
      for (Batch& batch : scene.tests.back().nodes[0].batches) {
        for (Trial& trial : batch.trials) {
          if (trial.pressure) trial.pressure->committed_bytes = 1;
        }
      }
      if (part != kControl) return;
      bite(scene);
      if (ballast_bites) scene.set(BufferKind::held, {Scene::enomem()});
    });
    EXPECT_EQ(run.verification->answer, Answer::fixed) << run.verification->reason;
    EXPECT_EQ(run.cells.back().tallies.back().tested.pressure,
              ballast_bites ? PressureKind::ballast : PressureKind::cuda);
    EXPECT_EQ(run.cells.front().visits.size(), ballast_bites ? 3 : 6);
  }
}

TEST(Verify, AStoredRunThatComparedNothingLiftsNoHolds) {
  const RunResult run =
      play_verification(verify_plan(), [](VerifyPart part, std::size_t, Scene& scene) {
        if (part == kControl) bite(scene);
      });
  ASSERT_EQ(run.verification->answer, Answer::fixed);
  Fleet no_nodes({});
  EXPECT_THAT(plan_lifting(run, no_nodes, false).refused, HasSubstr("did not compare the kernel"));
}

TEST(Verify, TheCandidateMustKeepHomesSpeedAndPassTheUsersTests) {
  RunPlan plan = verify_plan();
  plan.listed_targets.emplace_back();
  plan.custom = {{.name = "serve", .command = "x", .measure = "(.)", .trials = 3}};
  std::size_t home_boots = 0;
  const auto with = [&](const std::vector<std::optional<double>>& figures, Outcome outcome) {
    const RunResult run =
        play_verification(plan, [&](VerifyPart part, std::size_t boot, Scene& scene) {
          if (part == kControl) bite(scene);
          for (Trial& trial : scene.tests.at(1).nodes[0].batches[0].trials) {
            if (part == kBaseline) trial.measured = 100 + static_cast<double>(boot);
            if (part == kAsConfigured) trial.measured = figures.at(boot), trial.outcome = outcome;
          }
          home_boots = part == kBaseline ? boot + 1 : home_boots;
        });
    return headline(run).word + ": " + run.verification->reason +
           describe_verification(run).items.back().text;
  };
  EXPECT_THAT(with({99, 101, 100}, Outcome::pass), answered("FIXED", "It kept its speed"));
  EXPECT_EQ(home_boots, 1);
  EXPECT_THAT(with({50, 51, 52}, Outcome::pass),
              answered("BROKEN", "slower than on the nodes' own"));
  EXPECT_EQ(home_boots, 3) << "one boot of it convicts nothing";
  EXPECT_THAT(with({20, 70, 400}, Outcome::pass), answered("INCONCLUSIVE", "may be slower"));
  EXPECT_THAT(with({{}, {}, {}}, Outcome::pass), answered("INCONCLUSIVE", "printed no number"));
  EXPECT_THAT(with({99, 101, 100}, Outcome::fail), answered("BROKEN", "serve"));
}

}  // namespace
}  // namespace krepro
