#pragma once

#include <boost/describe/class.hpp>
#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace krepro {

struct SshSettings {
  std::vector<std::string> nodes{};  ///< as ssh takes them, or "local"
  std::string config{};              ///< for ssh -F; empty for the user's own
  std::string before{}, after{};     ///< run by sh on each node, to stop and restart workloads
  std::map<std::string, std::string> power_cycle{};  ///< by node; run by sh on the controller
  std::chrono::seconds deadline_s{600};              ///< see SessionConfig
  std::chrono::seconds boot_timeout_s{600};
  bool allow_home_without_gpu = false;
  /// The node that the run began on, by that machine's id. There it is reached with no network.
  std::map<std::string, std::string> controller{};
  std::vector<std::string> desktop_programs{};  ///< more that may use the GPU during a test
};
BOOST_DESCRIBE_STRUCT(SshSettings, (),
                      (nodes, config, before, after, power_cycle, deadline_s, boot_timeout_s,
                       allow_home_without_gpu, controller, desktop_programs))

}  // namespace krepro
