// Holds, verification and nights, with real apt, GRUB and systemd.
#include <fmt/format.h>

#include <thread>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

const std::string kOwnersPin = "/etc/default/grub.d/zz-mine.cfg";

Finished on_nodes(const Pair& pair, std::vector<std::string> words) {
  return run_command(pair.krepro_by_ssh(std::move(words)), 20min);
}

void hold_and_reboot(const Pair& pair) {
  ASSERT_EQ(exit_code(on_nodes(pair, {"hold", "spark1", "--yes"})), 0);
  EXPECT_EQ(pair.as_root("apt-get --simulate dist-upgrade | grep ^Inst; true"), "");
  EXPECT_EQ(pair.reboot_by_hand(), pair.good);
  EXPECT_THAT(on_nodes(pair, {"hold", "spark1"}).errors, HasSubstr("nothing to change"));
}

void verify_and_lift(const Pair& pair) {
  pair.publish_fixed_kernel();
  const Finished lifted = run_command(
      pair.krepro({"verify", pair.fixed, pair.home().write("m.toml", pair.quick_verification()),
                   "--control", pair.bad, "--driver", "580.178.04", "--lift-holds", "--yes"}),
      1h);
  ASSERT_THAT(lifted.output, AllOf(HasSubstr("FIXED"), HasSubstr("The holds are lifted")))
      << lifted.errors;
  EXPECT_THAT(lifted.errors,
              HasSubstr("Caution: once spark1's holds are lifted, your own pin in " + kOwnersPin));
  EXPECT_THAT(pair.as_root("cat " + kOwnersPin), testing::StartsWith("#"));
  EXPECT_THAT(pair.as_root("apt-get --simulate dist-upgrade"),
              HasSubstr("Inst linux-image-" + pair.fixed));
}

void install_bad_kernel_and_pin(Pair& pair) {
  pair.as_root(fmt::format(R"(set -e; apt-mark unhold $(apt-mark showhold)
      apt-get install --yes linux-image-{}; echo GRUB_DEFAULT=saved >{}; update-grub
      echo 'owner ALL=NOPASSWD: ALL' >/etc/sudoers.d/owner)",
                           pair.bad, kOwnersPin));
  pair.note_as_found();
}

void set_up_again(const Pair& pair) {
  EXPECT_THAT(on_nodes(pair, {"setup", "spark1", "--remove"}).errors,
              HasSubstr("so does their record"));
  ASSERT_EQ(exit_code(on_nodes(pair, {"setup", "spark1", "--yes"})), 0);
}

void undo_hold_and_remove(const Pair& pair) {
  Command on_a_terminal =
      pair.krepro({"setup", "spark1", "--remove", "--ssh-config", pair.home() / "ssh_config"});
  on_a_terminal.argv = {"script", "-qec", shell_line(on_a_terminal.argv), "/dev/null"};
  Child remove(on_a_terminal);
  remove.send("y\n");
  EXPECT_TRUE(remove.wait(after(10min)).value().succeeded()) << remove.output();
  EXPECT_THAT(remove.output(), HasSubstr("It can first undo that"));
  pair.as_root("test ! -e /var/lib/krepro");
  pair.expect_as_found();
}

TEST(Pair, AHoldOutlastsANewerKernelAndKeepsItsUndo) {
  Pair pair(1);
  install_bad_kernel_and_pin(pair);
  ASSERT_NO_FATAL_FAILURE(hold_and_reboot(pair));
  ASSERT_NO_FATAL_FAILURE(set_up_again(pair));
  undo_hold_and_remove(pair);
}

TEST(PairUpgrades, AHoldIsLiftedForAFixedKernelAndKeepsItsUndo) {
  Pair pair(1);
  install_bad_kernel_and_pin(pair);
  ASSERT_NO_FATAL_FAILURE(hold_and_reboot(pair));
  ASSERT_NO_FATAL_FAILURE(verify_and_lift(pair));
  ASSERT_NO_FATAL_FAILURE(set_up_again(pair));
  EXPECT_THAT(on_nodes(pair, {"hold", "spark1", "--undo", "--yes"}).output, HasSubstr("undone"));
  EXPECT_EQ(pair.as_root("cat " + kOwnersPin), "GRUB_DEFAULT=saved\n");
  undo_hold_and_remove(pair);
}

TEST(PairUpgrades, HoldsAreLiftedOnlyForWhatWasVerifiedAndOnAllNodesOrNone) {
  Pair pair(2);
  for (const std::size_t node : {0U, 1U}) {
    // The owner has the bad kernel too, and has pinned the good one by hand.
    pair.as_root("apt-mark hold busybox-static; apt-get install --yes linux-image-" + pair.bad +
                     "; echo 'GRUB_DEFAULT=\"1>2\"' >/etc/default/grub.d/zz-mine.cfg; update-grub",
                 node);
  }
  ASSERT_EQ(exit_code(on_nodes(pair, {"hold", "spark1", "spark2", "--yes"})), 0);
  pair.publish_fixed_kernel();
  pair.note_as_found();
  const Finished verified = run_command(
      pair.krepro({"verify", pair.fixed, pair.home().write("m.toml", pair.quick_verification()),
                   "--control", pair.bad, "--driver", "580.178.04", "--yes", "--json"}),
      1h);
  ASSERT_EQ(parse_json(verified.output).value("verdict", ""), "fixed")
      << verified.errors << verified.output;
  pair.expect_as_found();

  const auto lift = [&] {
    return run_command(pair.krepro({"verify", "--from", "latest", "--lift-holds", "--yes"}), 20min);
  };
  const auto refusal = [&](const std::string& spoil, const std::string& mend) {
    pair.as_root(spoil, 1);
    const Finished refused = lift();
    EXPECT_EQ(exit_code(refused), 2) << refused.errors;
    pair.as_root(mend, 1);
    pair.expect_as_found();
    return refused.output;
  };
  EXPECT_THAT(refusal("echo 1 >>/etc/machine-id", "sed -i 2d /etc/machine-id"),
              HasSubstr("spark2 is not the machine"));
  EXPECT_THAT(
      refusal(
          R"(printf 'Package: linux-*\nPin: version 1024.*\nPin-Priority: -1\n' >/etc/apt/preferences)",
          "rm /etc/apt/preferences"),
      HasSubstr("spark2: apt would not install " + pair.fixed));
  EXPECT_THAT(
      refusal(
          R"(printf '#!/bin/sh\n[ $1 != manual ] && exec /usr/bin/apt-mark "$@"\n' | install /dev/stdin /usr/local/bin/apt-mark)",
          "rm /usr/local/bin/apt-mark"),
      HasSubstr("spark2: apt-mark gave"));

  EXPECT_THAT(lift().output,
              AllOf(HasSubstr("Verification: fixed"), HasSubstr("The holds are lifted")));
  EXPECT_EQ(exit_code(on_nodes(pair, {"hold", "--undo", "--yes"})), 0);
  pair.expect_as_found();

  EXPECT_EQ(exit_code(lift()), 0);
  EXPECT_EQ(pair.as_root("apt-mark showhold"),
            fmt::format("busybox-static\nlinux-image-{0}\nlinux-modules-{0}\n", pair.good));
  pair.as_root("apt-get dist-upgrade --yes && apt-get autoremove --yes && test -e /boot/vmlinuz-" +
               pair.good);
  EXPECT_EQ(pair.reboot_by_hand(), pair.fixed);
  EXPECT_EQ(pair.as_root("cat /sys/module/nvidia/version"), "580.178.04\n");
  EXPECT_EQ(pair.reboot_by_hand(1), pair.good) << "until it is upgraded, the bad one is its newest";
}

TEST(PairUpgrades, AMaskedKernelsHoldsAreLiftedOnlyWhileItsMitigationIsAcceptedAndThere) {
  const Pair pair(1);
  EXPECT_THAT(
      on_nodes(pair, {"verify", pair.bad, "--nodes", "spark1", "--lift-holds", "--yes"}).errors,
      HasSubstr("Verify it with --driver 580.178.04"));
  const Finished verified = run_command(
      pair.krepro({"verify", pair.bad, pair.home().write("m.toml", pair.quick_verification()),
                   "--driver", "580.178.04", "--lift-holds", "--yes"}),
      1h);
  EXPECT_EQ(exit_code(verified), 1) << verified.errors;
  EXPECT_THAT(verified.output, AllOf(HasSubstr("MASKED"), HasSubstr("No hold was lifted")));
  pair.expect_as_found();
  const Command accept =
      pair.krepro({"verify", "--from", "latest", "--lift-holds", "--accept-mitigation", "--yes"});
  pair.as_root("mv /etc/default/grub.d/*kho.cfg /root; update-grub");
  EXPECT_THAT(run_command(accept, 20min).output,
              HasSubstr("verified with kho=off, and spark1 does not boot so"));
  pair.as_root("mv /root/*kho.cfg /etc/default/grub.d; update-grub");
  EXPECT_EQ(exit_code(run_command(accept, 20min)), 0);
  EXPECT_EQ(pair.as_root("apt-mark showhold"), "");
}

/// The first node, with krepro's package installed, and a clock that the test moves on.
class NightlyNode {
 public:
  NightlyNode(Pair& pair, const std::string& matrix) : pair_(pair) {
    const Finished copied = run_command(
        {{"sh", "-ec",
          R"(cpack --config "$0/CPackConfig.cmake" -B "$1/deb" >&2; cat "$1"/deb/*.deb | ssh -F "$1/ssh_config" spark1 'cat >/tmp/k.deb')",
          KREPRO_BUILD_DIR, pair.home().path()}},
        10min);
    if (!copied.succeeded()) throw std::runtime_error(copied.describe());
    // A guest's clock starts again from the host's at each boot.
    pair.as_root(
        R"sh(set -e; echo 0 >/etc/offset; systemctl unmask timers.target
      cd /etc/systemd/system/timers.target.wants; rm *; touch .kept # or systemd prunes the folder
      printf '#!/bin/sh\ndate -s @$(($(date +%%s) + $(cat /etc/offset)))\n' | install /dev/stdin /usr/local/bin/shift-clock
      printf '[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n[Service]\nType=oneshot\nExecStart=/usr/local/bin/shift-clock\n[Install]\nWantedBy=sysinit.target\n' >/etc/systemd/system/clock.service
      systemctl enable clock.service)sh");
    set_clock("tomorrow 12:00");
    pair.note_as_found();
    pair.as_root("apt-get install --yes --no-install-recommends /tmp/k.deb");
    const Finished enabled = as_owner(shell_line({"printf", "%s", matrix}) +
                                      " >m.toml; echo owner | krepro nightly enable m.toml "
                                      "--window 01:00-05:00 --notify 'cat >>told' --yes "
                                      "--boot-without-power-cycle && sync");
    if (!enabled.succeeded()) throw std::runtime_error(enabled.errors);
  }

  Finished as_owner(const std::string& script) const { return pair_.try_as("owner", 0, script); }

  void open_window(const std::string& time = "00:59:57") {
    set_clock("tomorrow " + time), ++nights_;
  }

  /// Once the timer's night is over.
  Json await_night() const {
    Json nights;
    EXPECT_TRUE(in_the_end(
        [&] {
          std::this_thread::sleep_for(10s);
          const Finished log = as_owner("pgrep -x krepro >/dev/null || krepro nightly log --json");
          if (!log.succeeded() || log.output.empty()) return false;
          nights = parse_json(log.output).at("nights");
          return nights.size() == nights_ && nights.back().at("state") != "running";
        },
        40min));
    std::cout << as_owner("krepro nightly log -n 1").output;
    return nights.back();
  }

  Json next_night() { return open_window(), await_night(); }

  /// What the notify command has had since this was last asked.
  std::string told() const { return as_owner("cat told; rm told").output; }

  void remove_package() const {
    pair_.as_root("apt-get purge --yes krepro");
    EXPECT_EQ(pair_.as_root("find /etc /usr /boot /var/lib /home/owner/.cache -iname '*krepro*'"),
              "");
  }

 private:
  void set_clock(const std::string& time) const {
    pair_.as_root(fmt::format(
        R"sh(to=$(date -d '{}' +%s); echo $(($(cat /etc/offset) + to - $(date +%s))) >/etc/offset; date -s @$to; sync)sh",
        time));
  }

  const Pair& pair_;
  std::size_t nights_ = 0;
};

TEST(PairUpgrades, NightsOnTheTimerVerifyAKernelThatArrivesThoughTheControllerIsANode) {
  Pair pair(2);
  NightlyNode node(pair, fmt::format("nodes = ['local', 'spark2']\ncontrol = '{}'\ntests = "
                                     "['reg-mr', 'devices']\n[reg-mr]\ntrials = 1\n{}",
                                     pair.bad, kFewBoots));
  const Json first = node.next_night();
  EXPECT_EQ(first.at("verdict"), "pass");
  EXPECT_THAT(node.told(),
              AllOf(HasSubstr("driver 580.178.04: pass"), Not(HasSubstr("own kernel: pass"))));

  pair.as_root(R"(printf '#!/bin/sh\necho 42, vllm\n' | install /dev/stdin /usr/bin/nvidia-smi)",
               1);
  pair.publish_fixed_kernel(false);
  EXPECT_EQ(node.next_night().at("verdict"), "skipped");
  EXPECT_EQ(node.told(), "");
  pair.as_root("rm /usr/bin/nvidia-smi", 1);

  EXPECT_EQ(node.next_night().at("verdict"), "pass");
  EXPECT_THAT(node.told(), HasSubstr(pair.fixed + ", driver 580.178.04: fixed"));

  EXPECT_THAT(node.next_night().at("jobs"), SizeIs(1)) << "nothing is new";
  EXPECT_EQ(node.told(), "");
  EXPECT_THAT(node.as_owner("cat .local/state/krepro/nightly/history.html").output,
              AllOf(HasSubstr("4 nights"), HasSubstr(pair.fixed)));
  node.remove_package();
  pair.expect_as_found();
}

TEST(PairUpgrades, ByDefaultANightTellsOfANewKernelAndBootsNothing) {
  Pair pair(1);
  pair.publish_fixed_kernel();
  pair.note_as_found();
  const std::string boot = pair.as_root("cat /proc/sys/kernel/random/boot_id");
  const Finished night = run_command(pair.krepro({"nightly", "run", "--yes", "--notify",
                                                  "cat >" + shell_line({pair.home() / "told"}),
                                                  pair.home().write("m.toml", pair.matrix(""))}),
                                     1h);
  EXPECT_EQ(exit_code(night), 3) << night.errors;
  EXPECT_THAT(night.output, HasSubstr("caution: an early hang of spark1"));
  EXPECT_THAT(read_if_there(pair.home() / "told"),
              HasSubstr("kernel " + pair.fixed + ": not tested (it has never booted"));
  EXPECT_EQ(pair.as_root("cat /proc/sys/kernel/random/boot_id"), boot);
  pair.expect_as_found();
}

TEST(PairUpgrades, AFullDiskAndAClosingWindowBothEndTheNightAtHome) {
  Pair pair(2);
  for (const std::size_t each : {0U, 1U})
    pair.as_root("rm /srv/apt/Packages; : >/srv/apt/Packages; apt-get update", each);
  NightlyNode node(pair, R"(nodes = ["spark1", "spark2"]
matrix.cmdline = "quiet"
reg-mr.trials = 1
[ssh]
deadline_seconds = 120
boot_timeout_seconds = 120
[[test]]
command = "[ -e hang ] || exit 0; touch /tmp/now; while [ -e hang ]; do sleep 1; done")");
  const std::string run =
      ".local/state/krepro/" + node.next_night().at("jobs").at(0).at("run").get<std::string>();
  const std::string sum_of_run = "find " + run + " -type f | sort | xargs cksum";
  const std::string earlier = node.as_owner(sum_of_run).output;

  node.as_owner("touch hang; sync");
  node.open_window();
  pair.await_file("/tmp/now");
  pair.as_root(
      "for size in 64M 1M 4K; do while fallocate -l $size $(mktemp /fill.XXXXXX); do :; done; "
      "done; rm /home/owner/hang");
  const Json full = node.await_night();
  EXPECT_EQ(full.at("state"), "stopped");
  EXPECT_THAT(full.at("reason"), HasSubstr("No space left on device"));
  EXPECT_THAT(full.at("away"), IsEmpty());
  EXPECT_THAT(pair.as_root("cat /proc/cmdline", 1), Not(HasSubstr("krepro.trial")));
  EXPECT_THAT(pair.as_root("cat /proc/cmdline; rm /fill.*"), Not(HasSubstr("krepro.trial")));
  EXPECT_EQ(node.as_owner(sum_of_run).output, earlier);

  node.as_owner("touch hang; sync");
  node.open_window("04:54:00");
  EXPECT_EQ(node.await_night().at("reason"), "its window closed before all was done");
  EXPECT_LT(pair.as_root("date +%H%M"), "0500");
  EXPECT_TRUE(node.as_owner("echo owner | krepro nightly disable").succeeded());
  EXPECT_EQ(pair.as_root("ls /etc/systemd/system | grep krepro; true"), "");
  node.remove_package();
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
