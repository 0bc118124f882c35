#include <csignal>

#include "collectors/boot/cmdline_edit.hpp"
#include "matrix/plan/plan.hpp"
#include "nodes/qemu/console.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(CmdlineEdit, SetsReplacesAndRemoves) {
  const char* usual = "ro kho=off console=a console=b init-x=1";
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"", usual},
      {"kho=on", "ro console=a console=b init-x=1 kho=on"},
      {"-kho -init_x", "ro console=a console=b"},
      {"-console=a -absent", "ro kho=off console=b init-x=1"},
      {" console=c\tconsole=d x=\"1 2\"\n", "ro kho=off init-x=1 console=c console=d x=\"1 2\""}};
  for (const auto& [text, expected] : cases) {
    const CmdlineEdit edit(text);
    EXPECT_EQ(edit.apply(usual), expected);
    EXPECT_EQ(edit.first_unmet(expected), std::nullopt) << text;
  }
}

TEST(CmdlineEdit, SaysWhatABootDidNotTake) {
  EXPECT_EQ(CmdlineEdit("kho=off").first_unmet("ro"), "kho=off");
  EXPECT_EQ(CmdlineEdit("kho=on").first_unmet("kho=on kho=off"), "kho=on");
  EXPECT_EQ(CmdlineEdit("-kho").first_unmet("ro kho=off"), "-kho");
}

TEST(CmdlineEdit, RefusesWhatAKernelWouldMisread) {
  for (const std::string& text :
       std::vector<std::string>{"\u2013kho", "kho=off\u00a0x", "a=\"b", "-- x", "--kho",
                                "kho = off", std::string(2000, 'x')}) {
    EXPECT_THAT(error_from([&] { const CmdlineEdit edit(text); }), HasSubstr("boot arguments"));
  }
}

TEST(Console, OnlyTheKernelsOwnFaultsAreBlamedOnIt) {
  const ExitStatus clean{0, {}};
  const std::vector<std::pair<GuestRemains, FaultKind>> cases = {
      {{"[1.0] Kernel panic - not syncing: x\r\n", clean, ""}, FaultKind::panic},
      {{"[1.0] Kernel panic - not syncing: x\r\n", {}, ""}, FaultKind::panic},
      {{"", {}, ""}, FaultKind::hang},
      {{"", clean, ""}, FaultKind::reset},
      {{"krepro-guest: error: no Soft-RoCE\r\n", clean, ""}, FaultKind::lab_error},
      {{"Kernel panic - not syncing: System is deadlocked on memory", clean, ""},
       FaultKind::lab_error},
      {{"Kernel panic - not syncing: No working init found.", clean, ""}, FaultKind::lab_error},
      {{"", ExitStatus{1, {}}, "cannot set up guest memory"}, FaultKind::lab_error},
      {{"", ExitStatus{{}, SIGKILL}, ""}, FaultKind::lab_error},
      {{"", clean, "qemu: terminating on signal 15 from pid 1"}, FaultKind::lab_error},
      {{"", {}, "KVM internal error. Suberror: 1"}, FaultKind::lab_error}};
  for (const auto& [remains, kind] : cases) {
    EXPECT_EQ(name_of(explain_guest(remains).kind), name_of(kind))
        << remains.console << remains.qemu_errors;
  }
}

TrialEnded trial_from(std::chrono::microseconds began) {
  return {{.outcome = Outcome::pass, .began_us = began, .ended_us = began + 9us}, {}};
}

TEST(TestRun, LinesThatArriveLateFindTheirTrial) {
  TestRun run{Plan().tests().back()};
  for (const Reply& reply :
       std::vector<Reply>{BatchBegan{}, trial_from(10us), trial_from(20us), BatchEnded{}}) {
    EXPECT_FALSE(run.take(parse_reply(to_line(reply))));
  }
  EXPECT_TRUE(run.take(TestEnded{{}, {{5us, "early"}, {25us, "second"}}}));
  const auto& trials = run.result().batches.at(0).trials;
  EXPECT_THAT(trials.at(0).kernel_log, IsEmpty());
  EXPECT_EQ(trials.at(1).kernel_log.at(0).text, "second");
  EXPECT_EQ(run.result().other_log.at(0).text, "early");
}

TEST(TestRun, ANodeLostBetweenBatchesCountsAgainstTheNext) {
  TestRun run{Plan().tests().back()};
  for (const Reply& reply : std::vector<Reply>{BatchBegan{}, trial_from(0us), BatchEnded{}})
    run.take(reply);
  run.lose_node({FaultKind::panic, "x"});
  EXPECT_EQ(run.result().batches.at(0).trials.at(0).outcome, Outcome::pass);
  EXPECT_EQ(run.result().batches.at(1).tested.buffer, BufferKind::held);
  EXPECT_EQ(run.result().batches.at(1).trials.at(0).outcome, Outcome::crash);
}

TEST(Protocol, ATrialWithNoOutcomeIsAnErrorAndBadTextSurvives) {
  EXPECT_EQ(parse_reproducer_event(R"({"event":"trial","trial":{}})").trial.outcome,
            Outcome::error);
  EXPECT_ANY_THROW(parse_reproducer_event(R"({"event":"trial","trial":{"outcome":"fine"}})"));
  EXPECT_THAT(error_from([] { parse_reply(std::string(100'000, '[')); }), HasSubstr("nested"));
  EXPECT_EQ(std::get<Refusal>(parse_reply(to_line(Refusal{"a\xff\nb"}))).reason, "a\ufffd\nb");
}

}  // namespace
}  // namespace krepro
