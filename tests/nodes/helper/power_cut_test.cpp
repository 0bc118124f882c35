// The helper's state machine, with the power cut at each of its steps.
#include "nodes/helper/session/units.hpp"
#include "tests/nodes/simulated_node.hpp"

namespace krepro {
namespace {

const SessionConfig kRun{.run = "a-run", .deadline_s = 30s, .after = "start the workload"};

void boot_trial(SimulatedNode& node, const std::string& driver) {
  node.ask(ArmRequest{kRun, {SimulatedNode::kNewer, driver}, "kho=off", driver});
  node.ask(RebootRequest{});
  node.reboot_if_asked();
  const auto at = std::get<BootState>(node.ask(LookRequest{true}));
  EXPECT_EQ(at.release, SimulatedNode::kNewer);
  EXPECT_EQ(at.driver, driver);
  EXPECT_EQ(at.token, driver);
}

void send_home(SimulatedNode& node) {
  for (int round = 0; round < 4 && std::get<BootState>(node.ask(ReturnRequest{})).held; ++round) {
    node.ask(RebootRequest{});
    node.reboot_if_asked();
  }
}

/// Does `work` with the power cut at each step in turn, and `recover` after each cut.
void cut_at_every_step(const std::function<void(SimulatedNode&)>& work,
                       const std::function<void(SimulatedNode&)>& recover, int fewest_steps) {
  bool was_cut = true;
  int steps = 0;
  for (; was_cut && !testing::Test::HasFailure(); ++steps) {
    SCOPED_TRACE(fmt::format("cut after {} steps", steps));
    SimulatedNode node;
    const auto found = node.describe();
    node.cut_power_after(steps);
    try {
      work(node);
      was_cut = false;
    } catch (const PowerCut&) {
      node.power_on();
      recover(node);
    }
    EXPECT_EQ(node.describe(), found);
  }
  EXPECT_GT(steps, fewest_steps);
}

TEST(PowerCuts, AtAnyStepOfTwoTrialBootsTheNodePutsItselfBack) {
  cut_at_every_step(
      [](SimulatedNode& node) {
        boot_trial(node, SimulatedNode::kHomeDriver);
        boot_trial(node, SimulatedNode::kNewerDriver);
        send_home(node);
      },
      [](SimulatedNode& node) {
        const bool owes_after = !node.read("/var/lib/krepro/session/session.json").empty();
        node.leave_alone();
        EXPECT_GE(node.after_runs, owes_after ? 1 : 0);
      },
      100);
}

TEST(PowerCuts, AtAnyStepOfComingHomeAloneTheNodeGoesOn) {
  cut_at_every_step(
      [](SimulatedNode& node) {
        boot_trial(node, SimulatedNode::kNewerDriver);
        node.leave_alone();
      },
      &SimulatedNode::leave_alone, 100);
}

TEST(PowerCuts, AtAnyStepOfAHoldOrItsUndoAnUndoPutsAllBack) {
  const auto undo = [](SimulatedNode& node) { node.ask(HoldRequest{HoldAction::undo, true}); };
  cut_at_every_step(
      [&](SimulatedNode& node) {
        node.ask(HoldRequest{HoldAction::hold, true, "1"});
        EXPECT_TRUE(node.packages.at(std::string("linux-image-") + SimulatedNode::kHome).held);
        undo(node);
      },
      [&](SimulatedNode& node) {
        node.leave_alone();
        undo(node);
      },
      20);
}

TEST(Reboots, NeitherARequestNorTheGuardCutsAFirmwareWriteShort) {
  const char* processes =
      "/sys/fs/cgroup/system.slice/nvidia-spark-mlnx-firmware-manager.service/cgroup.procs";
  for (const bool by_guard : {false, true}) {
    SimulatedNode node;
    boot_trial(node, SimulatedNode::kHomeDriver);
    node.write(processes, "812\n");
    int pauses = 0;
    node.while_waiting = [&] {
      if (++pauses == 100) node.write(processes, "");
    };
    if (by_guard) {
      guard_trial_boot(node.machine());
      EXPECT_EQ(node.modules_asked_for.at(0), "sbsa_gwdt");
    } else {
      node.ask(RebootRequest{});
    }
    EXPECT_TRUE(node.reboot_is_asked());
    EXPECT_EQ(pauses, 100);
  }
}

TEST(FailedStarts, ASessionThatCannotBeginLeavesNothingOnTheNode) {
  SimulatedNode node;
  node.disk_is_full = true;
  const auto found = node.describe();
  EXPECT_THROW(node.ask(BeginRequest{kRun}), std::exception);
  EXPECT_EQ(node.describe(), found);
}

TEST(FormatOneHolds, ANodesRecordStillUndoesThem) {
  SimulatedNode node;
  node.packages["nvidia-driver-580-open"] = {"1", "installed", true};
  node.write("/etc/default/grub.d/zzz-krepro.cfg", "GRUB_DEFAULT=1\n");
  node.write("/var/lib/krepro/holds-undo.json",
             run_command({{"tar", "-xOf", KREPRO_SOURCE_DIR "/tests/data/format-1/stored.tar.xz",
                           "holds-undo.json"}},
                         1min)
                 .output);
  EXPECT_THAT(std::get<HoldPlan>(node.ask(HoldRequest{HoldAction::undo, true})).change.unhold,
              SizeIs(10));
  EXPECT_FALSE(node.packages.at("nvidia-driver-580-open").held);
  EXPECT_EQ(node.read("/etc/default/grub.d/zzz-krepro.cfg"), "");
}

}  // namespace

}  // namespace krepro
