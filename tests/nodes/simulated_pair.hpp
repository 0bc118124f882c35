// The real ssh back end on two simulated nodes, with faults between it and them.
#pragma once

#include <atomic>

#include "nodes/ssh/ssh_cluster.hpp"
#include "tests/nodes/simulated_node.hpp"

namespace krepro {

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

/// Of the way to one node.
struct SimulatedLink {
  enum class Drop { none, request, answer };

  std::map<int, std::function<void()>> faults{};  ///< by the step before which each strikes
  int steps = 0;
  Drop drop = Drop::none;  ///< what the next step loses
  /// What a script gives, if not the usual.
  std::function<std::optional<Finished>(const std::string& script)> answer{};
  std::function<std::optional<std::string>()> refuse_login{};
};

struct SimulatedPair {
  SimulatedPair();

  SimulatedLink& link_to(const SimulatedNode& node) { return links.at(&node == &first ? 0 : 1); }
  /// Once, before that many more steps on the way to `node`.
  void strike(const SimulatedNode& node, int step, std::function<void()> fault);
  bool has_struck() const { return links[0].faults.empty() && links[1].faults.empty(); }

  Controller controller();
  /// What came of the boot.
  std::variant<Booted, NodeFault> boot_and_go_home();
  /// As a cure's run does once its tests have passed. True if the nodes have kept it.
  bool cure(const BootTarget& target, const std::vector<std::string>& mitigations);

  TempDir home;
  SimulatedNode first{"spark1"}, second{"spark2"};
  std::array<SimulatedLink, 2> links;
  const std::map<std::string, std::string> found = first.describe();
  SshJob job{.settings = {.nodes = {"spark1", "spark2"}, .deadline_s = 30s},
             .programs = home / "programs",
             .reboots = true};
  FastClock clock;
  std::atomic<bool> is_killed = false;
  bool units_are_quick = false;  ///< after a boot, krepro-tend acts before the controller is back
};

}  // namespace krepro
