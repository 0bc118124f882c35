// The NCCL_* variables that a trial runs with: the user's, then ours where the user is silent.
#pragma once

#include <strings.h>

#include <map>

#include "../harness/trial.hpp"
#include "nccl_pairing.hpp"

namespace repro {

class NcclSettings {
 public:
  /// From the environment, then from the two files that NCCL itself would read.
  static NcclSettings of_user() {
    NcclSettings settings;
    for (char** entry = environ; *entry != nullptr; ++entry) settings.take_line(*entry);
    const char* named = std::getenv("NCCL_CONF_FILE");
    const char* home = std::getenv("HOME");
    const std::string own = named != nullptr && *named != '\0'
                                ? named
                                : std::string(home != nullptr ? home : "") + "/.nccl.conf";
    for (const std::string& name : {own, std::string("/etc/nccl.conf")}) {
      std::ifstream file(name);
      for (std::string line; std::getline(file, line);) settings.take_line(line);
    }
    return settings;
  }

  /// The first setting of a name wins. An empty one is a launcher's blank, and no setting.
  void take_line(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::size_t equals = line.find('=');
    if (!line.starts_with("NCCL_") || equals >= line.size() - 1) return;
    const std::string name(line.substr(0, equals));
    by_name_.emplace(name, Setting{name, std::string(line.substr(equals + 1)), true});
  }

  bool has(const std::string& name) const { return by_name_.contains(name); }
  std::string value(const std::string& name) const {
    return has(name) ? by_name_.at(name).value : "";
  }

  void suggest(const std::string& name, std::string value) {
    by_name_.emplace(name, Setting{name, std::move(value)});
  }

  /// Only for what a trial could not be judged without.
  void insist(const std::string& name, std::string value) {
    by_name_[name] = {name, std::move(value)};
  }

  bool asks_for_sockets() const {
    return strcasecmp(value("NCCL_NET").c_str(), "Socket") == 0 ||
           std::atoi(value("NCCL_IB_DISABLE").c_str()) != 0;
  }

  /// The user has chosen the devices, or a plugin that will.
  bool has_own_wiring() const {
    return has("NCCL_IB_HCA") || (has("NCCL_NET_PLUGIN") && value("NCCL_NET_PLUGIN") != "none");
  }

  void suggest_network(const char* network) {
    suggest("NCCL_NET_PLUGIN", "none");
    // Named, so that NCCL refuses to start rather than fall back to sockets.
    if (value("NCCL_NET_PLUGIN") == "none") suggest("NCCL_NET", network);
  }

  /// Throws NotRun if NCCL could not connect over it.
  void suggest_wiring(const Wiring& wiring, std::size_t rank, std::size_t ranks) {
    if (wiring.is_ring && !has_own_wiring()) require_routable_ring(wiring, ranks);
    const std::vector<Port> ports =
        wiring.is_ring ? wiring.ports_of(rank) : ports_that_line_up(wiring, ranks).at(rank);
    const Port& first = ports.at(0);
    // There is one index for all devices. Where theirs differ, NCCL looks each one up.
    if (!has_own_wiring() &&
        std::ranges::count(ports, first.gid_index, &Port::gid_index) == std::ssize(ports)) {
      suggest("NCCL_IB_GID_INDEX", std::to_string(first.gid_index));
    }
    std::string names;
    for (const Port& port : ports) names += (names.empty() ? "=" : ",") + port.name();
    suggest("NCCL_IB_HCA", names);
    if (!wiring.is_ring) return;
    suggest("NCCL_IB_SUBNET_AWARE_ROUTING", "1");
    suggest("NCCL_IB_SUBNET_PREFIX_LEN", std::to_string(first.prefix_length()));
    suggest("NCCL_IB_MERGE_NICS", "0");
    if (ranks > 3) suggest("NCCL_ALGO", "Ring");  // a tree would join ranks that share no cable
  }

  /// Puts them in this process's environment, and returns them.
  std::vector<Setting> apply() const {
    std::vector<std::string> blanks;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("NCCL_") && text.find('=') == text.size() - 1)
        blanks.emplace_back(text.substr(0, text.size() - 1));
    }
    for (const std::string& name : blanks) unsetenv(name.c_str());
    std::vector<Setting> all;
    for (const auto& [name, setting] : by_name_) {
      setenv(name.c_str(), setting.value.c_str(), 1);
      all.push_back(setting);
    }
    return all;
  }

 private:
  std::map<std::string, Setting> by_name_;
};

}  // namespace repro
