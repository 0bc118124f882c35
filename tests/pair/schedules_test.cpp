// Seeded faults in cures, undos, trials and lifts on the pair. A step is the start of one of the
// tools that change a node, which then says so on its console.
#include <fmt/format.h>

#include <csignal>
#include <random>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

BOOST_DEFINE_ENUM_CLASS(PairFault, kill_controller, cut_power, drop_ssh)

using Argv = std::vector<std::string>;
using PairState = std::array<std::string, 2>;

/// Nodes that lose their controller go home after this, which a boot in emulation must not outlast.
constexpr const char* kQuickCure =
    "tests = 'reg-mr'\nreg-mr.trials = 1\npressure.kinds = 'ballast'\nssh.deadline_seconds = 90\n";

class FaultyPair : public Pair {
 public:
  explicit FaultyPair(unsigned seed) : Pair(2), random_(seed) {
    for (const std::size_t node : {0U, 1U}) {
      as_root(
          R"sh(for tool in apt-get apt-mark dpkg-deb depmod grub-editenv grub-mkconfig grub-script-check systemctl; do
          printf '#!/bin/sh\necho pair-step >/dev/console\nexec %s "$@"\n' "$(command -v $tool)" | install /dev/stdin /usr/local/sbin/$tool
        done; sync)sh",
          node);
    }
  }

  /// Without what differs between two installs of one kernel: the sums of the initrds.
  PairState state() const {
    PairState both;
    for (const std::size_t node : {0U, 1U}) {
      // A helper goes on with its request after the controller has gone.
      try_as("root", node, "while pgrep -x krepro-helper; do sleep 1; done");
      const std::string whole = describe_at_home(node);
      for (const std::string_view line : split_lines(whole)) {
        if (!contains(line, " /boot/initrd.img-")) both.at(node).append(line).push_back('\n');
      }
    }
    return both;
  }

  /// With no fault. Returns how many steps it took.
  std::size_t run_whole(const Command& command) const {
    const std::size_t first = steps(0) + steps(1);
    const Finished finished = run_command(command, 1h);
    EXPECT_EQ(exit_code(finished), 0) << finished.errors << finished.output;
    return steps(0) + steps(1) - first;
  }

  /// Strikes in the `share`th of `shares` parts of the command's steps. True if it ends as `after`.
  bool run_with_fault(const Command& command, std::size_t step_count, std::size_t share,
                      std::size_t shares, const PairState& before, const PairState& after) {
    const std::size_t step = 1 + (share * step_count + random_() % step_count) / shares;
    const auto fault = static_cast<PairFault>(played_++ % 3);
    const bool leaves_alone = random_() % 2 == 0;
    const std::string schedule = fmt::format(
        "schedule: {} {}, {} at step {} of {}, {}", command.argv.at(1), command.argv.at(2),
        name_of(fault), step, step_count, leaves_alone ? "left alone" : "restored at once");
    SCOPED_TRACE(schedule);
    EXPECT_EQ(state(), before) << "nodes that start as new would pass any schedule";
    strike(command, step, fault);
    if (leaves_alone) {
      const PairState alone = state();
      for (const std::size_t node : {0U, 1U}) {
        if (alone.at(node) == after.at(node)) continue;
        EXPECT_EQ(alone.at(node), before.at(node));
      }
    }
    const Finished restored =
        run_command(krepro_by_ssh({"restore", "spark1", "spark2", "--yes"}), 1h);
    EXPECT_EQ(exit_code(restored), 0) << restored.errors;
    const PairState now = state();
    for (const std::size_t node : {0U, 1U}) {
      EXPECT_EQ(now.at(node), (now[0] == after[0] ? after : before).at(node));
      EXPECT_EQ(as_root("/usr/bin/apt-get check >/dev/null && dpkg --audit", node), "");
    }
    std::cout << schedule << (now == before ? ": old" : ": new") << std::endl;
    return now == after;
  }

 private:
  std::size_t steps(std::size_t node) const {
    const std::string console = read_file(home() / fmt::format("spark{}.console", node + 1));
    return static_cast<std::size_t>(std::ranges::count_if(
        split_lines(console), [](auto line) { return contains(line, "pair-step"); }));
  }

  void strike(const Command& command, std::size_t step, PairFault fault) const {
    std::size_t on_first = steps(0), victim = 0;
    const std::size_t last = on_first + steps(1) + step;
    Child controller(command);
    while (on_first + steps(1) < last && !controller.wait(after(20ms)))
      victim = std::exchange(on_first, steps(0)) == steps(0) ? 1 : 0;
    if (fault == PairFault::kill_controller) kill(-controller.pid(), SIGKILL);
    if (fault == PairFault::cut_power) power_cycle(victim);
    if (fault == PairFault::drop_ssh)
      run_command({{"pkill", "-KILL", "-x", "ssh", "-P", std::to_string(controller.pid())}}, 1min);
    EXPECT_TRUE(controller.wait(after(1h))) << controller.errors();
  }

  std::mt19937 random_;
  unsigned played_ = 0;
};

std::pair<Command, Command> cure_with_its_undo(const Pair& pair, const Argv& how) {
  return {pair.krepro_by_ssh({"hold", how[0], how[1], "spark1", "spark2",
                              pair.home().write("m.toml", kQuickCure), "--yes"}),
          pair.krepro_by_ssh({"hold", "--undo", "spark1", "spark2", "--yes"})};
}

void cure_and_undo(FaultyPair& pair, const Argv& how, std::size_t cures, std::size_t undos) {
  const auto [cure, undo] = cure_with_its_undo(pair, how);
  const PairState affected = pair.state();
  const std::size_t cure_steps = pair.run_whole(cure);
  const PairState cured = pair.state();
  ASSERT_NE(cured, affected);
  const std::size_t undo_steps = pair.run_whole(undo);
  bool is_cured = false;
  // The last steps first, since a cure that ends as new spares one before the next undo.
  for (std::size_t cures_left = cures, undos_done = 0;
       (cures_left > 0 || undos_done < undos) && !testing::Test::HasFailure();) {
    if (is_cured && undos_done < undos) {
      is_cured = !pair.run_with_fault(undo, undo_steps, undos_done++, undos, cured, affected);
    } else if (!is_cured && cures_left > 0) {
      is_cured = pair.run_with_fault(cure, cure_steps, --cures_left, cures, affected, cured);
    } else {
      pair.run_whole(is_cured ? undo : cure);
      is_cured = !is_cured;
    }
  }
}

TEST(PairSchedules, SixCuresByAnArgumentAndThreeUndos) {
  FaultyPair pair(1);
  pair.upgrade_to_bad_kernel();
  cure_and_undo(pair, {"--cmdline", "kho=off"}, 6, 3);
}

TEST(PairSchedules, SixCuresByAKernelAndThreeUndos) {
  FaultyPair pair(2);
  pair.upgrade_to_bad_kernel();
  for (const std::size_t node : {0U, 1U})
    pair.as_root("apt-get purge --yes 'linux-*-" + pair.good + "' && sync", node);
  cure_and_undo(pair, {"--kernel", pair.good}, 6, 3);
}

TEST(PairSchedules, ThreeCuresInTheirLastSteps) {
  FaultyPair pair(5);
  pair.upgrade_to_bad_kernel();
  const auto [cure, undo] = cure_with_its_undo(pair, {"--cmdline", "kho=off"});
  const PairState affected = pair.state();
  const std::size_t steps = pair.run_whole(cure);
  const PairState cured = pair.state();
  bool is_cured = true;
  for (const std::size_t steps_left : {7U, 5U, 3U}) {
    if (is_cured) pair.run_whole(undo);
    is_cured = pair.run_with_fault(cure, steps, steps - steps_left, steps, affected, cured);
  }
  EXPECT_TRUE(is_cured) << "no fault came after the nodes had agreed to keep it";
}

TEST(PairSchedules, SixTrialsWithAnotherDriver) {
  FaultyPair pair(3);
  const Command trial = pair.run(
      pair.matrix("kernel = '" + pair.bad + "'\ndriver = '580.178.04'", "deadline_seconds = 90"));
  const PairState found = pair.state();
  pair.run_whole(trial);  // which proves the kernel, and so has more steps than the rest
  const std::size_t steps = pair.run_whole(trial);
  for (std::size_t share = 0; share < 6 && !HasFailure(); ++share)
    pair.run_with_fault(trial, steps, share, 6, found, found);
}

TEST(PairSchedules, NineLifts) {
  FaultyPair pair(4);
  pair.run_whole(pair.krepro_by_ssh({"hold", "spark1", "spark2", "--yes"}));
  pair.publish_fixed_kernel();
  pair.run_whole(
      pair.krepro({"verify", pair.fixed, pair.home().write("m.toml", pair.quick_verification()),
                   "--control", pair.bad, "--driver", "580.178.04", "--yes"}));
  const Command lift = pair.krepro({"verify", "--from", "latest", "--lift-holds", "--yes"});
  const Command undo = pair.krepro({"hold", "--undo", "--yes"});
  const PairState held = pair.state();
  const std::size_t steps = pair.run_whole(lift);
  const PairState lifted = pair.state();
  ASSERT_NE(lifted, held);
  pair.run_whole(undo);
  for (std::size_t share = 0; share < 9 && !HasFailure(); ++share) {
    if (pair.run_with_fault(lift, steps, share, 9, held, lifted)) pair.run_whole(undo);
  }
}

}  // namespace
}  // namespace krepro
