// The ssh back end's state machine and the real helper, with a fault at each step between them.
#include <fmt/format.h>

#include "tests/nodes/simulated_pair.hpp"

namespace krepro {
namespace {

void at_every_step(const std::function<void(SimulatedPair&)>& fault,
                   const std::function<void(SimulatedPair&)>& play) {
  int step = 0;
  for (bool struck = true; struck && !testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("at step {}", step));
    SimulatedPair pair;
    pair.strike(pair.first, step, [&] { fault(pair); });
    play(pair);
    struck = pair.has_struck();
    EXPECT_EQ(pair.first.describe(), pair.found);
    EXPECT_EQ(pair.second.describe(), pair.found);
  }
  EXPECT_GT(step, 25);
}

void kill_at_every_step(const std::function<void(SimulatedPair&)>& recover) {
  at_every_step([](SimulatedPair& pair) { pair.is_killed = true; },
                [&](SimulatedPair& pair) {
                  try {
                    EXPECT_EQ(std::get<Booted>(pair.boot_and_go_home()).expected_release,
                              SimulatedNode::kNewer);
                  } catch (const Killed&) {
                    pair.is_killed = false;
                    recover(pair);
                  }
                });
}

TEST(SshBackend, KilledAtAnyStepItsNodesComeHomeAlone) {
  kill_at_every_step([](SimulatedPair& pair) {
    pair.first.leave_alone();
    pair.second.leave_alone();
  });
}

TEST(SshBackend, KilledAtAnyStepAnotherControllerBringsItsNodesHome) {
  kill_at_every_step(
      [](SimulatedPair& pair) { Fleet(pair.job.settings, pair.controller()).bring_home(""); });
}

TEST(SshBackend, APowerCutAtAnyStepAccusesNoKernelAndStrandsNoNode) {
  at_every_step([](SimulatedPair& pair) { pair.first.power_on(); },
                [](SimulatedPair& pair) {
                  const auto result = pair.boot_and_go_home();
                  if (const auto* fault = std::get_if<NodeFault>(&result)) {
                    EXPECT_FALSE(fault->blames_kernel()) << fault->detail;
                  }
                });
}

}  // namespace

}  // namespace krepro
