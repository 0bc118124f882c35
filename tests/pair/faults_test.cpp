// Whatever goes wrong, the node ends up home and as it was found. Most use one node, for speed.
#include <fmt/format.h>

#include <csignal>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

using testing::StartsWith;

constexpr const char* kShortDeadline = "deadline_seconds = 60\n";

std::string both_changed(const Pair& pair) {
  return fmt::format("kernel = '{}'\ndriver = '580.178.04'", pair.bad);
}

std::vector<std::string> run_to_end(const Pair& pair, const std::string& axes,
                                    const std::string& ssh = "") {
  return outcomes(run_command(pair.run(pair.matrix(axes, ssh)), 1h));
}

TEST(PairSoak, AnIgnoredEntryIsNoEvidenceAndAPanicAtBootFails) {
  const Pair pair(1);
  pair.at_shutdown("grub-editenv - unset next_entry");
  EXPECT_THAT(
      run_to_end(pair, "cmdline = ['-kho', 'root=/dev/absent']"),
      ElementsAre(AllOf(StartsWith("inconclusive"), HasSubstr("GRUB ignored the one-shot entry")),
                  AllOf(StartsWith("fail: it did not boot (reset)"), HasSubstr("twice in a row"))));
  pair.expect_as_found();
}

TEST(Pair, ATrialInstallsItsDebsAndComesHomeKeepingTheOwnersInitrdAndTellingOfAFailedAfter) {
  Pair pair(1);
  for (const char* package : {"linux-image-", "linux-modules-"}) {
    const std::string deb = package + pair.bad + "_1019.19.deb";
    pair.home().write(deb, pair.as_root(fmt::format("cat /srv/apt/{0} && rm /srv/apt/{0}", deb)));
  }
  Child run(
      pair.run(pair.matrix("kernel = 'linux-image-" + pair.bad + "_1019.19.deb'",
                           "after = 'id -un >&2; exit 7'") +
               "[[test]]\ncommand = 'touch /tmp/now; until [ -e /tmp/go ]; do sleep 1; done'"));
  pair.await_file("/tmp/now");
  const std::string initrd = "/boot/initrd.img-" + pair.good;
  const std::string remade = pair.as_root(fmt::format(
      "cp -p {0} /var/tmp/initrd; head -c 4096 /dev/zero >>{0}; cksum {0}; sync; touch /tmp/go",
      initrd));
  const Finished finished{run.wait(after(1h)), run.output(), run.errors()};
  EXPECT_THAT(outcomes(finished), ElementsAre(StartsWith("pass")));
  EXPECT_EQ(exit_code(finished), 4);
  EXPECT_THAT(finished.errors,
              AllOf(HasSubstr("linux-modules-" + pair.bad + "_1019.19.deb, SHA-256 "),
                    HasSubstr("the 'after' command gave exit code 7: owner")));
  EXPECT_EQ(pair.as_root("cksum " + initrd + "; mv /var/tmp/initrd " + initrd), remade);
  pair.expect_as_found();
}

TEST(PairSoak, AMissingImageComesHomeThoughTheCandidateHasBecomeGrubsDefault) {
  Pair pair(1);
  pair.as_root("update-grub");  // the image's own was made with no UEFI, and has an entry fewer
  pair.note_as_found();
  pair.at_shutdown("update-grub; rm /boot/vmlinuz-" + pair.bad);
  EXPECT_THAT(run_to_end(pair, "kernel = '" + pair.bad + "'"),
              ElementsAre(HasSubstr("GRUB could not load")));
  pair.expect_as_found();
}

TEST(PairSoak, ATrialWithNoNetworkComesHomeAtItsDeadline) {
  const Pair pair(1);
  EXPECT_THAT(run_to_end(pair, "cmdline = 'pair.offline'", kShortDeadline),
              ElementsAre(HasSubstr("could not be reached, and came home at its deadline")));
  pair.expect_as_found();
}

TEST(PairSoak, FrozenUserSpaceIsResetByTheWatchdog) {
  const Pair pair(1);
  Child run(pair.run(pair.matrix("cmdline = 'quiet'") +
                     "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  pair.as_root("setsid -f sh -c 'sleep 2; kill -STOP -1' >/dev/null 2>&1");
  EXPECT_THAT(outcomes({run.wait(after(1h)), run.output(), run.errors()}),
              ElementsAre(StartsWith("fail: it died in a test (reset)")));
  pair.expect_as_found();
}

TEST(PairSoak, APowerCutInATestAccusesNoKernel) {
  const Pair pair(1);
  Child run(pair.run(pair.matrix("cmdline = 'quiet'") +
                     "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  pair.power_cycle();
  EXPECT_THAT(outcomes({run.wait(after(1h)), run.output(), run.errors()}),
              ElementsAre(AllOf(StartsWith("inconclusive"), HasSubstr("may have lost power"))));
  pair.expect_as_found();
}

TEST(PairSoak, APowerCutThatLastsUntilThePowerCycleAccusesNoKernel) {
  const Pair pair(1);
  const std::string ssh =
      "deadline_seconds = 60\nboot_timeout_seconds = 120\npower_cycle.spark1 = " +
      Json(pair.power_cycle_command()).dump();
  Child run(pair.run(pair.matrix("cmdline = 'quiet'", ssh) +
                     "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  kill(std::stoi(read_file(pair.home() / "spark1.pid")), SIGKILL);
  EXPECT_THAT(outcomes({run.wait(after(1h)), run.output(), run.errors()}),
              ElementsAre(AllOf(StartsWith("inconclusive"), HasSubstr("its power was cycled"),
                                HasSubstr("may have lost power"))));
  pair.expect_as_found();
}

TEST(PairSoak, AnAfterThatFailsWithNoControllerIsShownAndTriedAgain) {
  const Pair pair(1);
  const std::string matrix = pair.matrix(
      "cmdline = 'quiet'", "deadline_seconds = 60\nafter = 'test -e mended && touch started'");
  Child run(pair.run(matrix + "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  kill(-run.pid(), SIGKILL);
  pair.expect_as_found();
  const std::string trouble = "the 'after' command gave exit code 1";
  EXPECT_THAT(run_command(pair.krepro({"status"}), 10min).output, HasSubstr(trouble));
  const fs::path next = pair.home().write("next.toml", matrix);
  EXPECT_THAT(run_command(pair.krepro({"run", next, "--plan"}), 10min).output,
              HasSubstr("Caution: after an earlier run on spark1, " + trouble));
  pair.as_root("touch /home/owner/mended");
  EXPECT_EQ(exit_code(run_command(pair.krepro({"restore", "--yes"}), 10min)), 0);
  pair.as_root("test -e /home/owner/started && test ! -e /var/lib/krepro/after-failed");
}

/// That target starts nothing, not even the guard.
constexpr const char* kEarlyHang = "cmdline = 'systemd.unit=emergency.target'";

TEST(PairSoak, AnEarlyHangIsEndedByThePowerCycleCommand) {
  const Pair pair(1);
  const std::string ssh =
      "deadline_seconds = 30\nboot_timeout_seconds = 90\npower_cycle.spark1 = " +
      Json(pair.power_cycle_command()).dump();
  EXPECT_THAT(run_to_end(pair, kEarlyHang, ssh),
              ElementsAre(StartsWith("fail: it did not boot (hang)")));
  pair.expect_as_found();
}

TEST(PairSoak, AnEarlyHangWithNoSuchCommandNeedsAPerson) {
  const Pair pair(1);
  const Finished finished = run_command(
      pair.run(pair.matrix(kEarlyHang, "deadline_seconds = 30\nboot_timeout_seconds = 30")), 1h);
  EXPECT_EQ(exit_code(finished), 4);
  EXPECT_THAT(finished.errors, HasSubstr("spark1 does not answer. Cycle its power"));
  pair.power_cycle();
  pair.expect_as_found();
  EXPECT_THAT(outcomes(run_command(pair.krepro({"resume", "--yes", "--json"}), 1h)),
              ElementsAre(StartsWith("inconclusive: spark1 never came back")));
}

TEST(PairSoak, AFailedTransactionIsRolledBack) {
  const Pair pair(1);
  pair.as_root(
      R"(printf '#!/bin/sh\n[ $1 != 580.178.04 ]\n' | install /dev/stdin /etc/pair-fault)");
  EXPECT_THAT(run_to_end(pair, both_changed(pair)),
              ElementsAre(StartsWith("inconclusive: spark1: apt-get gave exit code 100")));
  pair.expect_as_found();
}

/// The controller goes with the power, so the node has only itself.
class PowerCut : public testing::TestWithParam<const char*> {};

TEST_P(PowerCut, LeavesANodeThatPutsItselfBack) {
  const Pair pair(1);
  const std::string phase = GetParam();
  const std::string moment = phase == "driver"     ? "580.178.04"
                             : phase == "initrd"   ? "initrd-" + pair.good
                             : phase == "rollback" ? "580.173.02"
                                                   : phase;
  // It stops at that moment, once. What a power cut would lose stays unsynced, but for the initrd.
  pair.as_root(fmt::format(
      R"(printf '#!/bin/sh\n[ $1 = {} ] && [ ! -e /var/tmp/cut ] || exit 0\ntouch /var/tmp/cut; sync /var/tmp /boot/initrd.img-*; sleep 999\n' |
      install /dev/stdin /etc/pair-fault; sync)",
      moment));
  if (phase == "armed")
    pair.as_root(
        "printf '[ $1 != reboot ] || /etc/pair-fault armed\nexec /bin/systemctl \"$@\"\n' | sed "
        "'1i #!/bin/sh' | install /dev/stdin /usr/local/bin/systemctl; sync");
  const std::string matrix = pair.matrix(
      both_changed(pair), kShortDeadline + std::string("after = '/etc/pair-fault ending'"));
  Child run(pair.run(matrix + "[[test]]\ncommand = '/etc/pair-fault trial'"));
  pair.await_file("/var/tmp/cut");
  kill(-run.pid(), SIGKILL);
  pair.power_cycle();
  pair.expect_as_found();
}

INSTANTIATE_TEST_SUITE_P(PairSoak, PowerCut,
                         testing::Values("driver", "initrd", "armed", "trial", "rollback",
                                         "ending"),
                         [](const auto& info) { return std::string(info.param); });

/// By the number of lines in the journal: the header, then an intent and a result for the boot, the
/// test and the way home.
class ControllerKilled : public testing::TestWithParam<std::size_t> {};

TEST_P(ControllerKilled, IsResumedOrRestoredWithNoRunFolder) {
  const Pair pair(1);
  Child run(pair.run(pair.matrix("kernel = '" + pair.bad + "'")));
  while (pair.count_in_journal("{") < GetParam())
    ASSERT_FALSE(run.wait(after(1ms))) << run.errors();
  // At its first intent, far enough in for there to be something to undo.
  if (GetParam() == 2) pair.await_file("/boot/vmlinuz-" + pair.bad);
  kill(-run.pid(), SIGKILL);
  if (GetParam() % 2 == 1) {
    EXPECT_THAT(outcomes(run_command(pair.krepro({"resume", "--yes", "--json"}), 1h)),
                ElementsAre(StartsWith("pass")));
  } else {
    fs::remove_all(pair.home() / "krepro");
    const Finished restored = run_command(
        pair.krepro({"restore", "spark1", "--yes", "--ssh-config", pair.home() / "ssh_config"}),
        1h);
    EXPECT_THAT(restored.output, HasSubstr("spark1: home")) << restored.errors;
  }
  pair.expect_as_found();
}

INSTANTIATE_TEST_SUITE_P(PairSoak, ControllerKilled, testing::Range<std::size_t>(2, 7));

TEST(PairSoak, ASecondRunIsRefusedAndRestoreStopsTheFirst) {
  const Pair pair(1);
  Child run(pair.run(pair.matrix("cmdline = 'quiet'") +
                     "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  for (const char* axes : {"", "cmdline = '-kho'"})
    EXPECT_THAT(run_command(pair.run(pair.matrix(axes)), 1h).errors, HasSubstr("holds it"));
  const Json status = parse_json(run_command(pair.krepro({"status", "--json"}), 10min).output);
  EXPECT_EQ(status.at("nodes").at(0).at("state"), "trial");
  EXPECT_EQ(status.at("run").at("running"), true);
  EXPECT_EQ(exit_code(run_command(pair.krepro({"restore", "--yes"}), 1h)), 0);
  EXPECT_EQ(run.wait(after(1min)).value().signal, SIGINT);
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
