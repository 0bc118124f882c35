// The ssh back end on nodes that are late, or that change under it.
#include <fmt/format.h>

#include "nodes/ssh/gpu_users.hpp"
#include "nodes/ssh/holds.hpp"
#include "tests/nodes/simulated_pair.hpp"

namespace krepro {
namespace {

Finished printing(std::string output) { return {ExitStatus{0, {}}, std::move(output), ""}; }

/// `addresses` gives those of each node at each look, by its number.
void answer_with_addresses(SimulatedPair& pair, const std::function<std::string(int)>& addresses) {
  for (const int number : {1, 2}) {
    pair.link_to(number == 1 ? pair.first : pair.second).answer = [=](const std::string&) {
      return printing(fmt::format("krepro-boot {}\nkrepro-addresses 172.17.0.1/16 {}\n", number,
                                  addresses(number)));
    };
  }
}

TEST(AwkwardNodes, AControllerOnTheFirstWaitsForDhcpAndNeverGivesDockersAddress) {
  SimulatedPair pair;
  const auto first_address = [&] {
    Fleet fleet(pair.job.settings, pair.controller());
    fleet.connect();
    return fleet.await_first_address();
  };
  const Clock::time_point leased = pair.clock.now() + 50s;
  answer_with_addresses(pair, [&](int number) {
    return number == 1 && pair.clock.now() < leased ? "" : fmt::format("10.0.0.{}/24", number);
  });
  EXPECT_EQ(first_address(), "10.0.0.1");
  answer_with_addresses(pair, [](int number) { return fmt::format("10.{}.0.1/24", number); });
  EXPECT_EQ(first_address(), "10.1.0.1");
  answer_with_addresses(pair, [](int) { return ""; });
  EXPECT_THAT(error_from(first_address), HasSubstr("spark1: it has no address"));
}

TEST(AwkwardNodes, LoginsSlowDownEnoughForUfwToLetOneIn) {
  struct ExactClock : FastClock {
    void pause(std::chrono::milliseconds time) override { FastClock::pause(time / 20); }
  } clock;
  SimulatedPair pair;
  std::vector<Clock::time_point> tries(6, clock.now());
  pair.link_to(pair.first).refuse_login = [&]() -> std::optional<std::string> {
    tries.push_back(clock.now());
    if (tries.back() - tries.at(tries.size() - 6) > 30s) return std::nullopt;
    return "ssh: connect to host spark1 port 22: Connection refused";
  };
  Controller controller = pair.controller();
  controller.system = &clock;
  Fleet fleet(pair.job.settings, controller);
  EXPECT_NE(fleet.await(fleet.hosts().front()), Return::not_at_all);
}

TEST(AwkwardNodes, ANicWhoseFirmwareChangesSpoilsTheBootsAfterIt) {
  SimulatedPair pair;
  const auto set_firmware = [&](const char* version) {
    pair.second.write("/sys/class/infiniband/mlx5_0/fw_ver", version);
  };
  set_firmware("28.45.1");
  const std::unique_ptr<Cluster> cluster = make_ssh_cluster(pair.job, pair.controller());
  cluster->boot({"", "quiet"}, pair.home / "1");
  set_firmware("28.46.2");
  EXPECT_THAT(error_from([&] {
                cluster->boot({"", "quiet"}, pair.home / "2");
              }),
              HasSubstr("spark2: the firmware of mlx5_0 went from 28.45.1 to 28.46.2"));
}

TEST(AwkwardNodes, ALostLoginDoesNotShowThatTheGpuIsFree) {
  SimulatedPair pair;
  SimulatedLink& link = pair.link_to(pair.first);
  link.answer = [](const std::string&) {
    return printing("krepro-boot 1\nkrepro-smi /bin/nvidia-smi\n");
  };
  Fleet fleet(pair.job.settings, pair.controller());
  fleet.connect();
  const auto ask = [&] { return find_gpu_user(fleet.hosts().front(), {}); };
  link.drop = SimulatedLink::Drop::request;
  EXPECT_THAT(error_from(ask), HasSubstr("spark1: asking what uses its GPU"));
  link.answer = [](const std::string&) { return Finished{}; };
  EXPECT_EQ(ask(), std::nullopt);
}

TEST(AwkwardNodes, APairIsCuredOnlyWhileItRunsWhatWasTested) {
  SimulatedPair pair;
  ASSERT_TRUE(pair.cure({"", "kho=off"}, {}));
  pair.job.lasting = LastingBoot{"1"};
  const auto settle = [&] {
    return make_ssh_cluster(pair.job, pair.controller())->settle_kept_boot();
  };
  for (const char* file : {"/proc/cmdline", "/proc/sys/kernel/osrelease"}) {
    pair.second.write(file, "another");
    EXPECT_THROW(settle(), NeedsAPerson) << file;
    pair.second.power_on();
    EXPECT_TRUE(settle());
  }
}

TEST(AwkwardNodes, ACureMayNameTheArgumentThatGrubAddsByItself) {
  SimulatedPair pair;
  ASSERT_TRUE(pair.cure({"", "kho=off vt.handoff=1"}, {}));
  pair.job.lasting = LastingBoot{"1"};
  EXPECT_TRUE(make_ssh_cluster(pair.job, pair.controller())->settle_kept_boot());
}

TEST(AwkwardNodes, ACureIsNotUndoneIntoAKernelThatHasGone) {
  SimulatedPair pair;
  ASSERT_TRUE(pair.cure({SimulatedNode::kNewer, ""}, {}));
  fs::remove(pair.first.machine() / "/boot" / (std::string("initrd.img-") + SimulatedNode::kHome));
  const auto plan_of = [](SimulatedNode& node) {
    return std::get<HoldPlan>(node.ask(HoldRequest{HoldAction::undo}));
  };
  EXPECT_EQ(plan_of(pair.first).reboots_into, "");
  EXPECT_THAT(plan_of(pair.first).removals, IsEmpty());
  EXPECT_EQ(plan_of(pair.second).reboots_into, SimulatedNode::kHome);
  EXPECT_THAT(plan_of(pair.second).removals, SizeIs(2));
}

TEST(AwkwardNodes, TheVendorsPackageStaysHeldUntilAKernelNeedsItNoMore) {
  SimulatedPair pair;
  ASSERT_TRUE(pair.cure({"", "kho=off"}, {SimulatedNode::kMitigation}));
  const auto lifted_for = [&](std::vector<std::string> relied_on) {
    const Verified verified{SimulatedNode::kNewer, "1", SimulatedNode::kHomeDriver,
                            std::move(relied_on)};
    return std::get<HoldPlan>(pair.first.ask(HoldRequest{HoldAction::lift, false, "2", verified}))
        .change.unhold;
  };
  EXPECT_THAT(lifted_for({"kho"}), Not(testing::Contains(SimulatedNode::kMitigation)));
  EXPECT_THAT(lifted_for({}), testing::Contains(SimulatedNode::kMitigation));
}

}  // namespace
}  // namespace krepro
