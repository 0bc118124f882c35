// The ssh back end's state machine and the real helper, with a fault at each step between them.
#include <fmt/format.h>

#include <atomic>

#include "base/error.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/ssh/fleet.hpp"
#include "nodes/ssh/ssh_cluster.hpp"
#include "tests/nodes/simulated_node.hpp"

namespace krepro {
namespace {

/// Not a std::exception, since a killed process tidies nothing up.
struct Killed {};

class FastClock : public System {
 public:
  Clock::time_point now() override {
    return Clock::time_point(std::chrono::milliseconds(elapsed_ms_));
  }
  void pause(std::chrono::milliseconds time) override { elapsed_ms_ += 20 * time.count(); }

 private:
  std::atomic<std::int64_t> elapsed_ms_ = 0;
};

class SimulatedLogin : public Login {
 public:
  SimulatedLogin(SimulatedNode& node, std::function<void()> step)
      : node_(node), step_(std::move(step)) {}

  std::optional<std::string> open(std::chrono::seconds) override {
    step_();
    node_.reboot_if_asked();
    connected_to_ = boot_id();
    return std::nullopt;
  }
  Finished run(const std::string& script, Clock::duration, const fs::path&) override {
    step_();
    const std::string facts = fmt::format("krepro-boot {}\nkrepro-architecture {}\n", boot_id(),
                                          guest_architecture().name);
    return {ExitStatus{0, {}}, contains(script, "fact boot") ? facts : "", ""};
  }
  Command command(const std::string& script) const override {
    return {{contains(script, "krepro-agent") ? kPrograms / "krepro-agent" : "true"}};
  }
  std::string ask_helper(const std::string& line, Clock::duration) override {
    step_();
    if (connected_to_ != boot_id()) throw Error("it stopped answering", "See krepro status");
    try {
      return to_line(node_.ask(parse_helper_request(line)));
    } catch (const std::exception& error) {
      return to_line(HelperReply(HelperError{error.what()}));
    }
  }

 private:
  std::string boot_id() const { return node_.read("/proc/sys/kernel/random/boot_id"); }

  SimulatedNode& node_;
  std::function<void()> step_;
  std::string connected_to_;
};

/// The real ssh back end, on two nodes. `fault` strikes once, before that step on the first.
struct SimulatedPair {
  SimulatedPair(int step, std::function<void(SimulatedPair&)> action)
      : steps_left(step), fault(std::move(action)) {
    home.write("programs/krepro-agent", "");
    home.write("proc/sys/kernel/random/boot_id", "the controller's");
    job.terms = {.run = "a-run", .deadline_s = job.settings.deadline_s, .after = "start it"};
  }

  Controller controller() {
    return {Root(home.path()), &clock, [this](const std::string& name, const std::string&) {
              return std::make_unique<SimulatedLogin>(name == "spark1" ? first : second,
                                                      [this, name] {
                                                        if (name == "spark1" && steps_left-- == 0)
                                                          fault(*this);
                                                        if (is_killed) throw Killed();
                                                      });
            }};
  }

  /// What came of the boot.
  std::variant<Booted, NodeFault> boot_and_go_home() {
    const std::unique_ptr<Cluster> cluster = make_ssh_cluster(job, controller());
    std::variant<Booted, NodeFault> result;
    try {
      result =
          cluster->boot({SimulatedNode::kNewer, "", SimulatedNode::kNewerDriver}, home / "logs");
    } catch (const NodeLost& lost) {
      result = lost.fault;
    }
    cluster->go_home();
    return result;
  }

  TempDir home;
  SimulatedNode first{"spark1"}, second{"spark2"};
  const std::map<std::string, std::string> found = first.describe();
  SshJob job{.settings = {.nodes = {"spark1", "spark2"}, .deadline_s = 30s},
             .programs = home / "programs",
             .reboots = true};
  FastClock clock;
  int steps_left;
  std::function<void(SimulatedPair&)> fault;
  std::atomic<bool> is_killed = false;
};

void at_every_step(const std::function<void(SimulatedPair&)>& fault,
                   const std::function<void(SimulatedPair&)>& play) {
  int step = 0;
  for (bool struck = true; struck && !testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("at step {}", step));
    SimulatedPair pair(step, fault);
    play(pair);
    struck = pair.steps_left < 0;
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
