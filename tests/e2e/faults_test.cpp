// Kernels and tests that die, each told apart from a lab that breaks.
#include <csignal>

#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

/// With trials enough to be running still when the fault comes.
std::string outcome_of(const std::string& config) {
  return GuestRun(config, {"--qemu", kho_off_kernel(), "--trials", "100"}).cell().outcome();
}

TEST(Faults, APanicAtBootFailsTheCellAndKeepsTheConsole) {
  const GuestRun run(with_setup("! grep -q doomed /proc/cmdline || echo c >/proc/sysrq-trigger"),
                     {"--qemu", kho_off_kernel(), "--cmdline", "doomed=1", "--cmdline", ""});
  EXPECT_THAT(run.cell(0).outcome(), has_verdict("fail", "did not boot (panic): Kernel panic"));
  EXPECT_THAT(read_file(run.folder() / "visits/0/node-0/console.log"), HasSubstr("Kernel panic"));
  EXPECT_THAT(run.cell(1).outcome(), has_verdict("pass"));
}

TEST(Faults, ABootThatNeverEndsIsAHang) {
  // A kernel that cannot unpack itself halts, with no panic.
  std::string image = read_file(kho_off_kernel());
  // The x86 boot protocol gives the count of setup sectors, and the payload's offset after them.
  std::uint32_t payload = 0;
  std::memcpy(&payload, &image.at(0x248), sizeof payload);
  image.at((static_cast<unsigned char>(image.at(0x1f1)) + 1U) * 512U + payload) = '\0';
  const TempDir folder;
  const GuestRun run("[qemu]\nboot_timeout_seconds = 5", {"--qemu", folder.write("torn", image)});
  EXPECT_THAT(run.cell().outcome(), has_verdict("fail", "did not boot (hang)"));
}

TEST(Faults, ABootThatEndsWithNoWordIsAReset) {
  EXPECT_THAT(outcome_of(with_setup("echo b >/proc/sysrq-trigger")),
              has_verdict("fail", "did not boot (reset)"));
}

TEST(Faults, APanicInATestKeepsTheTrialsBeforeIt) {
  const GuestRun run(with_setup(once_under_pressure("echo c >/proc/sysrq-trigger")),
                     {"--qemu", kho_off_kernel(), "--trials", "100"});
  EXPECT_THAT(run.cell().outcome(), has_verdict("fail", "died in a test (panic)"));
  EXPECT_EQ(run.cell().counts("held", "none"), "0/100");
}

TEST(Faults, ANodeThatFallsSilentInATestIsAHang) {
  EXPECT_THAT(outcome_of(with_setup(once_under_pressure("killall -STOP krepro-agent")) +
                         "[reg-mr]\ntimeout_seconds = 5"),
              has_verdict("fail", "died in a test (hang)"));
}

TEST(Faults, AReproducerThatCrashesFailsButOneThatIsKilledDoesNot) {
  const std::string held = "[reg-mr]\nbuffers = 'held'";
  EXPECT_THAT(outcome_of(with_setup(once_under_pressure("killall -SEGV reg-mr")) + held),
              has_verdict("fail", "crashes with SIGSEGV"));
  EXPECT_THAT(outcome_of(with_setup(once_under_pressure("killall -KILL reg-mr")) + held),
              has_verdict("inconclusive", "SIGKILL"));
}

TEST(Faults, AReproducerThatHangsFailsButSlowBallastDoesNot) {
  const std::string held = "[reg-mr]\nbuffers = 'held'\ntimeout_seconds = 5";
  // The loader opens that file first, and a FIFO with no writer never opens.
  EXPECT_THAT(outcome_of(with_setup("mkfifo /etc/ld.so.preload") + held),
              has_verdict("fail", "the test hangs at stage setup"));
  EXPECT_THAT(
      outcome_of(with_setup(once_under_pressure("kill -STOP $(pidof krepro-ballast)")) + held),
      has_verdict("inconclusive", "no progress at stage 'pressure'"));
}

TEST(Faults, ABrokenLabAccusesNoKernel) {
  EXPECT_THAT(outcome_of(with_setup("echo sorry >&2; exit 4")),
              has_verdict("inconclusive", "exit code 4: sorry"));
  const GuestRun run("", {"--qemu", kho_on_kernel(), "--device", "mlx5_0"});
  EXPECT_THAT(run.cell().outcome(),
              has_verdict("inconclusive", "no RDMA device is called mlx5_0; try rxe0"));
}

/// Every fault above depends on this.
TEST(Faults, WhatSetupLeavesRunningIsNotKilledWithIt) {
  QemuSettings settings;
  settings.setup = "sleep 999 & echo $! >/tmp/pid";
  EXPECT_THAT(Shell(kho_off_kernel(), "", settings)
                  .run("sleep 1; grep State /proc/$(cat /tmp/pid)/status")
                  .output,
              HasSubstr("sleeping"));
}

TEST(Faults, AKernelWithoutItsModulesIsInconclusive) {
  const TempDir dir;
  const GuestKernel stock = prepare_kernel(stock_kernel_package(), dir / "a/b");
  if (fs::exists("/lib/modules/" + stock.image.release))
    GTEST_SKIP() << "that kernel is installed here";
  EXPECT_THAT(GuestRun("", {"--qemu", stock.image.bootable}).cell().outcome(),
              has_verdict("inconclusive", "its modules beside it"));
}

TEST(Faults, AQemuThatIsKilledAccusesNoKernel) {
  const TempDir home;
  Child run(krepro_command(home, {"run", "--json", "--qemu", kho_on_kernel(),
                                  home.write("m.toml", "[qemu]\naccelerator = 'emulation'")}));
  ASSERT_TRUE(eventually([&] {
    const auto children = children_of(run.pid());
    std::error_code gone;
    return !children.empty() &&
           contains(
               fs::read_symlink("/proc/" + std::to_string(children[0]) + "/exe", gone).string(),
               "qemu-system") &&
           kill(children[0], SIGKILL) == 0;
  }));
  EXPECT_EQ(run.wait(after(5min)).value().code, 3);
  EXPECT_THAT(run.output(), HasSubstr("QEMU stopped with SIGKILL"));
}

}  // namespace
}  // namespace krepro
