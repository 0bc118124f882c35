// What each command suggests next, by the state that it ends in. Each is a whole line, or empty.
#pragma once

#include "diagnosis/cure_choice.hpp"
#include "matrix/config/config_upgrades.hpp"
#include "reports/nodes/status.hpp"

namespace krepro {

/// krepro with `words` and those nodes, for the commands that take them as NODE...
std::vector<std::string> on_these_nodes(std::vector<std::string> words, const SshSettings& ssh);

std::vector<std::string> cure_command(const CureChoice& cure, const SshSettings& ssh);

/// The cure, if they need one. `ssh` has no nodes if copies of their files were read, and then
/// there is nothing to test.
std::string next_after_check(const Checkup& checkup, const SshSettings& ssh);
std::string next_after_logs_alone();
std::string next_after_setup(const SshSettings& ssh);
std::string next_after_holds(HoldAction action, const SshSettings& ssh);

std::string next_after_run(const RunResult& result, const fs::path& folder);
std::string next_after_stop(const fs::path& folder);
/// When this machine is about to reboot.
std::string next_after_reboot(const SshSettings& ssh);
std::string next_after_status(const std::optional<RunStatus>& run,
                              const std::vector<NodeStatus>& nodes, const SshSettings& ssh);

/// `matrix` and `settings` are those of the latest night, if there has been one.
std::string next_after_nights(bool is_enabled, const std::string& matrix,
                              const NightlySettings& settings);

}  // namespace krepro
