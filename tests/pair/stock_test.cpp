// On nodes that are as awkward as stock Sparks: tests/pair/stock says how.
#include <fmt/format.h>

#include <csignal>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

using testing::StartsWith;

TEST(PairStock, AnOwnerOnTheFirstNodeCuresThePairWithTheJobsContainer) {
  Pair pair(2, PairKind::stock);
  pair.upgrade_to_bad_kernel();
  EXPECT_THAT(pair.as_root("cat /sys/kernel/security/lockdown; od -An -tu1 -j4 "
                           "/sys/firmware/efi/efivars/SecureBoot-*; ls /boot/efi/EFI/BOOT"),
              AllOf(HasSubstr("[integrity]"), HasSubstr(" 1\n"), HasSubstr("grub")));
  for (const std::size_t node : {0U, 1U})
    pair.as_root("docker run --detach --restart always --name vllm job", node);
  pair.install_on_first_node();
  ASSERT_TRUE(in_the_end([&] { return pair.try_as("owner", 0, "ssh spark2 true").succeeded(); }));
  const Finished started = pair.try_as("owner", 0, R"(
      printf 'tests = ["reg-mr", "fabric", "allreduce"]\nfabric.size = "1M"\nnccl.bandwidth_size = 0' >m.toml
      bin/krepro hold local spark2 m.toml --cmdline kho=off --container job --trials 1 \
        --before 'docker stop -t 0 vllm' --after 'docker start vllm' --yes)");
  ASSERT_THAT(started.errors, AllOf(HasSubstr("has 192.0.2.2/24 on eth1 only until it reboots"),
                                    HasSubstr("proving the kernel on spark2"),
                                    HasSubstr("This machine reboots now")));
  const Finished finished = pair.await_own_run();
  ASSERT_EQ(exit_code(finished), 0) << finished.output << finished.errors;
  EXPECT_THAT(parse_json(finished.output).at("cells").at(0).at("nodes").at(0).at("nccl"),
              Not(testing::Eq(Json())));
  for (const std::size_t node : {0U, 1U}) {
    EXPECT_THAT(pair.as_root("cat /proc/cmdline; ip address show eth1; docker ps --all --format "
                             "'{{.Names}} {{.State}}'",
                             node),
                AllOf(HasSubstr("kho=off"), Not(HasSubstr("krepro")), HasSubstr("mtu 9000"),
                      HasSubstr(fmt::format("192.0.2.{}/24", node + 1)),
                      testing::EndsWith("\nvllm running\n")));
  }
}

TEST(PairStock, TheCureThatCheckEndsWithWorksAsItIsPrinted) {
  Pair pair(2, PairKind::stock);
  pair.upgrade_to_bad_kernel();
  const std::string next =
      last_line(run_command(pair.krepro_by_ssh({"check", "spark1", "spark2"}), 10min).output);
  ASSERT_THAT(next, AllOf(StartsWith("Next: "), HasSubstr(" --cmdline kho=off ")));
  Command pasted = pair.krepro({});
  pasted.argv = {"sh", "-c", next.substr(6, next.find("   #") - 6) + " --yes"};
  const Finished cured = run_command(pasted, 1h);
  EXPECT_EQ(exit_code(cured), 0) << cured.errors << cured.output;
  EXPECT_THAT(cured.output, StartsWith("CURED"));
}

TEST(PairStock, ADriverIsSwitchedDespiteThePinnedRepositoryAndAContainerShowsTheFault) {
  const Pair pair(1, PairKind::stock);
  const std::string axes =
      fmt::format("kernel = '{}'\ndriver = '580.178.04'\ncmdline = '-kho'", pair.bad);
  EXPECT_THAT(run_command(pair.run("container = 'absent'\n" + pair.matrix(axes)), 1h).errors,
              HasSubstr("docker pull absent"));
  EXPECT_THAT(outcomes(run_command(pair.run("container = 'job'\n" + pair.matrix(axes)), 1h)),
              ElementsAre(StartsWith("fail: ibv_reg_mr_iova2 fails with ENOMEM")));
  pair.expect_as_found();

  Child killed(pair.run("container = 'job'\n" + pair.matrix("") + "[[test]]\ncommand = 'vllm'"));
  ASSERT_TRUE(in_the_end([&] { return pair.try_as("root", 0, "pgrep -x vllm").succeeded(); }));
  kill(-killed.pid(), SIGKILL);
  EXPECT_TRUE(in_the_end([&] { return pair.as_root("docker ps --all --quiet").empty(); }, 3min));
}

TEST(PairStock, AWorkloadThatComesUpLateAccusesNoKernel) {
  const Pair pair(1, PairKind::stock);
  // Stopped by hand, so that the first look finds nothing. It is back after each boot, and reaches
  // the GPU only when a test has begun.
  pair.as_root(
      R"(docker run --detach --restart always --name vllm --volume /run:/run --entrypoint sh job \
      -c 'until [ -e /run/testing ]; do sleep 1; done; vllm' && docker stop -t 0 vllm
      printf '#!/bin/sh\npgrep -x reg-mr >/dev/null || exit 0; touch /run/testing\n' | install /dev/stdin /usr/local/bin/watch-tests
      printf '[Service]\nExecStart=/bin/sh -c "until [ -e /run/testing ]; do watch-tests; sleep 0.5; done"\n[Install]\nWantedBy=multi-user.target\n' >/usr/lib/systemd/system/watch-tests.service
      systemctl enable watch-tests)");
  const Command run = pair.krepro(
      {"run",
       pair.home().write("m.toml",
                         pair.matrix(fmt::format("kernel = '{}'\ncmdline = '-kho'", pair.bad))),
       "--trials", "40", "--yes", "--json"});
  EXPECT_THAT(outcomes(run_command(run, 1h)),
              ElementsAre(AllOf(StartsWith("inconclusive"),
                                HasSubstr("a workload began to use the GPU of spark1"))));
}

/// Has the run's trial boot wait in a test of the user's, does `meanwhile`, and lets it go on.
void in_trial_boot(const Pair& pair, const std::function<void()>& meanwhile) {
  pair.await_file("/tmp/waiting");
  meanwhile();
  pair.as_root("rm /tmp/waiting");
}

constexpr const char* kWaitingTest =
    "[[test]]\ntimeout_seconds = 1200\ncommand = 'touch /tmp/waiting; while [ -e /tmp/waiting ]; "
    "do sleep 1; done'";

TEST(PairStock, ARebootWaitsForFirmwareForDpkgAndForAnInhibitor) {
  const Pair pair(1, PairKind::stock);
  const std::string write_firmware =
      "touch /run/firmware-pending; systemctl restart --no-block "
      "nvidia-spark-mlnx-firmware-manager; sleep 5";
  pair.as_root(write_firmware);
  EXPECT_THAT(run_command(pair.run(pair.matrix("cmdline = 'quiet'")), 1h).errors,
              HasSubstr("may be writing the NIC's firmware"));
  pair.as_root("rm /run/firmware-pending; sleep 5");

  Child run(pair.run(pair.matrix("cmdline = 'quiet'") + kWaitingTest));
  in_trial_boot(pair, [&] {
    pair.as_root(write_firmware + R"(; mkdir -p /tmp/slow/DEBIAN; cd /tmp/slow
        printf 'Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >DEBIAN/control
        printf '#!/bin/sh\nwhile [ -e /run/dpkg-pending ]; do sleep 1; done\n' | install /dev/stdin DEBIAN/postinst
        dpkg-deb --build . /tmp/slow.deb)");
  });
  // Each begins before the one ahead of it ends, and is then all that holds the reboot back.
  const std::string boot = pair.as_root("cat /proc/sys/kernel/random/boot_id");
  for (const char* next : {"true",
                           "touch /run/dpkg-pending; systemd-run dpkg --install /tmp/slow.deb; "
                           "sleep 10; rm /run/firmware-pending",
                           "systemd-run --unit=inhibit systemd-inhibit --what=shutdown sleep 999; "
                           "sleep 10; rm /run/dpkg-pending"}) {
    pair.as_root(next);
    EXPECT_FALSE(run.wait(after(45s))) << next;
    ASSERT_EQ(pair.as_root("cat /proc/sys/kernel/random/boot_id"), boot) << next;
  }
  pair.as_root("dpkg --purge slow; systemctl stop inhibit; true");
  EXPECT_EQ(run.wait(after(1h)).value().code, 0) << run.errors();
  pair.expect_as_found();
}

TEST(PairStock, UnattendedUpgradesRestsDuringARunAndWhatAnUpgradeNeedsStays) {
  const Pair pair(1, PairKind::stock);
  pair.as_root("apt-mark unhold linux-nvidia-hwe-24.04 linux-image-nvidia-hwe-24.04");
  const std::string version = "dpkg-query -W -f '${Version}' linux-nvidia-hwe-24.04";
  Child run(pair.run(pair.matrix("kernel = '" + pair.bad + "'") + kWaitingTest));
  in_trial_boot(pair, [&] {
    EXPECT_EQ(pair.as_root("/usr/lib/apt/apt.systemd.daily install >&2; " + version), "1018.18");
    // As the Dashboard does, whatever apt's timers are told.
    EXPECT_EQ(pair.as_root("unattended-upgrade >&2; " + version), "1019.19");
  });
  EXPECT_EQ(run.wait(after(1h)).value().code, 4);
  EXPECT_THAT(run.errors(), HasSubstr("they need linux-image-" + pair.bad));
  EXPECT_EQ(last_line(pair.as_root("apt-get check && uname -r")), pair.good);
}

TEST(PairStock, AKernelThatNeedsANewerVendorArgumentIsLeftUntilThatIsInstalled) {
  Pair pair(1, PairKind::stock);
  pair.publish_fixed_kernel(false);
  pair.as_root(
      "cd /srv/apt && mv later-arguments/*.deb . && cat later-arguments/Packages >>Packages && "
      "apt-get update");
  const std::string matrix =
      pair.matrix(fmt::format("kernel = '{}'\ndriver = '580.178.04'", pair.fixed));
  const Finished night =
      run_command(pair.krepro({"nightly", "run", pair.home().write("night.toml", matrix),
                               "--boot-without-power-cycle", "--yes", "--json"}),
                  1h);
  EXPECT_THAT(
      night.output,
      HasSubstr(pair.fixed + " may need boot arguments from a newer nvidia-spark-initcall-bl"));
  EXPECT_THAT(read_file(pair.home() / "spark1.console"), Not(HasSubstr("power_wrap_init was not")));

  const Finished warned = run_command(pair.run(matrix), 1h);
  EXPECT_THAT(warned.errors, HasSubstr("--only-upgrade nvidia-spark-initcall-bl"));
  EXPECT_THAT(outcomes(warned), ElementsAre(StartsWith("fail")));
  pair.expect_as_found();
  pair.as_root("apt-get install --yes --only-upgrade nvidia-spark-initcall-bl");
  EXPECT_THAT(outcomes(run_command(pair.run(matrix), 1h)), ElementsAre(StartsWith("pass")));
}

TEST(PairStock, SecureBootRefusesAnUnsignedKernelAndATamperedOneComesHome) {
  Pair pair(1, PairKind::stock);
  const std::string image = "/boot/vmlinuz-" + pair.bad;
  pair.as_root(fmt::format(
      "apt-get install --yes linux-modules-nvidia-580-open-{}=1019.19 && cp {} /root/signed",
      pair.bad, image));
  const std::string matrix = pair.matrix("kernel = '" + pair.bad + "'");
  const fs::path copy = pair.home().write("vmlinuz", pair.as_root("cat " + image));
  ASSERT_TRUE(
      run_command(
          {{"sh", "-c", R"(sbattach --remove "$0" && ssh -F "$1" -l root spark1 "cat >$2" <"$0")",
            copy, pair.home() / "ssh_config", image}},
          5min)
          .succeeded());
  EXPECT_THAT(run_command(pair.run(matrix), 1h).errors,
              HasSubstr("is not signed, and Secure Boot is on"));
  pair.as_root(fmt::format(
      "cp /root/signed {0} && echo tampered | dd of={0} bs=1 seek=100000 conv=notrunc", image));
  pair.note_as_found();
  EXPECT_THAT(
      outcomes(run_command(pair.run(matrix), 1h)),
      ElementsAre(AllOf(StartsWith("inconclusive"), HasSubstr("could not load the image"))));
  pair.expect_as_found();
}

TEST(PairArm64, ATrialBootUnderUefiShowsTheFaultAndComesHome) {
  const Pair pair(1, PairKind::arm64);
  EXPECT_EQ(pair.as_root("test -d /sys/firmware/efi && uname -m"), "aarch64\n");
  EXPECT_THAT(
      outcomes(run_command(
          pair.run(pair.matrix(fmt::format("kernel = '{}'\ncmdline = '-kho'", pair.bad))), 1h)),
      ElementsAre(StartsWith("fail: ibv_reg_mr_iova2 fails with ENOMEM")));
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
