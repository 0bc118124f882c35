#include "tests/nodes/simulated_pair.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "nodes/cluster/architecture.hpp"

namespace krepro {
namespace {

class SimulatedLogin : public Login {
 public:
  SimulatedLogin(SimulatedPair& pair, SimulatedNode& node)
      : pair_(pair), node_(node), link_(pair.link_to(node)) {}

  std::optional<std::string> open(std::chrono::seconds) override {
    if (step() != Drop::none) return "the connection was reset";
    if (auto why = link_.refuse_login ? link_.refuse_login() : std::nullopt) return why;
    try {
      node_.reboot_if_asked();
      if (pair_.units_are_quick && connected_to_ != boot_id()) node_.tend_if_it_would_not_wait();
    } catch (const PowerCut&) {
      node_.power_on();
    }
    connected_to_ = boot_id();
    return std::nullopt;
  }

  Finished run(const std::string& script, Clock::duration, const fs::path&) override {
    if (step() != Drop::none) return {ExitStatus{255, {}}, "", "the connection was reset"};
    if (auto answer = link_.answer ? link_.answer(script) : std::nullopt) return *answer;
    // Both agents run on this machine, so loopback is the subnet that the nodes share.
    const std::string facts = fmt::format(
        "krepro-boot {0}\nkrepro-architecture {1}\nkrepro-ssh a 1 {2} 22\nkrepro-addresses {2}/8\n",
        boot_id(), guest_architecture().name, &node_ == &pair_.first ? "127.0.0.1" : "127.0.0.2");
    return {ExitStatus{0, {}}, contains(script, "fact boot") ? facts : "", ""};
  }

  Command command(const std::string& script) const override {
    return {{contains(script, "krepro-agent") ? kPrograms / "krepro-agent" : "true"}};
  }

  std::string ask_helper(const std::string& line, Clock::duration) override {
    const Drop drop = step();
    std::string answer;
    try {
      if (drop != Drop::request && connected_to_ == boot_id())
        answer = to_line(node_.ask(parse_helper_request(line)));
    } catch (const std::exception& error) {
      answer = to_line(HelperReply(HelperError{error.what()}));
    } catch (const PowerCut&) {
      node_.power_on();
    }
    if (answer.empty() || drop == Drop::answer)
      throw Error("it stopped answering", "See krepro status");
    return answer;
  }

 private:
  using Drop = SimulatedLink::Drop;

  Drop step() {
    if (auto fault = link_.faults.extract(link_.steps++)) fault.mapped()();
    if (pair_.is_killed) throw Killed();
    return std::exchange(link_.drop, Drop::none);
  }

  std::string boot_id() const { return node_.read("/proc/sys/kernel/random/boot_id"); }

  SimulatedPair& pair_;
  SimulatedNode& node_;
  SimulatedLink& link_;
  std::string connected_to_;
};

}  // namespace

SimulatedPair::SimulatedPair() {
  home.write("programs/krepro-agent", "");
  home.write("proc/sys/kernel/random/boot_id", "the controller's");
  job.terms = {.run = "a-run", .deadline_s = job.settings.deadline_s, .after = "start it"};
}

void SimulatedPair::strike(const SimulatedNode& node, int step, std::function<void()> fault) {
  SimulatedLink& link = link_to(node);
  link.faults.emplace(link.steps + step, std::move(fault));
}

Controller SimulatedPair::controller() {
  return {Root(home.path()), &clock, [this](const std::string& name, const std::string&) {
            return std::make_unique<SimulatedLogin>(*this, name == "spark1" ? first : second);
          }};
}

std::variant<Booted, NodeFault> SimulatedPair::boot_and_go_home() {
  const std::unique_ptr<Cluster> cluster = make_ssh_cluster(job, controller());
  std::variant<Booted, NodeFault> result;
  try {
    result = cluster->boot({SimulatedNode::kNewer, "", SimulatedNode::kNewerDriver}, home / "logs");
  } catch (const NodeLost& lost) {
    result = lost.fault;
  }
  cluster->go_home();
  return result;
}

bool SimulatedPair::cure(const BootTarget& target, const std::vector<std::string>& mitigations) {
  SshJob lasting = job;
  lasting.lasting = LastingBoot{"1", mitigations};
  const std::unique_ptr<Cluster> cluster = make_ssh_cluster(lasting, controller());
  const bool has_booted = [&] {
    try {
      return cluster->boot(target, home / "logs"), true;
    } catch (const NodeLost&) {
      return false;
    }
  }();
  if (has_booted) cluster->keep_boot();
  cluster->go_home();
  return cluster->settle_kept_boot();
}

}  // namespace krepro
