// One machine, reached through the system's OpenSSH over one shared connection, or this machine.
#pragma once

#include <memory>

#include "base/process.hpp"
#include "nodes/helper/protocol/protocol.hpp"

namespace krepro {

/// What a login shows.
struct HostFacts {
  std::string boot_id, architecture, user, home, product;
  std::string ssh_address;             ///< its own end of our connection
  std::vector<std::string> addresses;  ///< IPv4, as "192.0.2.1/24"
  std::string driver{};                ///< NVIDIA's, if it is loaded
};

constexpr std::chrono::seconds kLoginPatience{15};

/// Unless noted, members throw Error, naming the host. Use each host from one thread at a time,
/// except for command().
class Host {
 public:
  /// `config` is for ssh -F, if not empty.
  Host(std::string name, std::string config, bool is_this_machine = false);

  const std::string& name() const { return name_; }
  /// Both as of the last connect().
  const HostFacts& facts() const { return facts_; }
  bool is_this_machine() const { return is_this_machine_; }

  /// Logs in afresh. Returns why it could not, and does not throw. The connection lasts as long as
  /// the calling thread; after that each command makes its own.
  std::optional<std::string> connect(std::chrono::seconds patience = kLoginPatience);

  /// How long its last login took.
  Clock::duration login_time() const { return login_time_; }

  /// Has one helper answer until the next connect(), which spares a sudo for each request. Like the
  /// connection, it lasts as long as the calling thread.
  void keep_helper();

  /// A controller that restarts itself at boot has no ssh-agent.
  void do_without_agent() { uses_agent_ = false; }

  /// Runs `script` in sh, in the user's home folder.
  Command command(const std::string& script) const;

  /// The same, on the user's terminal, where sudo can ask for its password.
  Command interactive_command(const std::string& script) const;

  /// Returns its stdout. `what` is for the error.
  std::string run(const std::string& script, const std::string& what,
                  Clock::duration limit = std::chrono::minutes(2)) const;

  /// Copies `files` into one folder of the host's cache, unless they are there, and returns it.
  fs::path put(const std::vector<fs::path>& files) const;

  /// The folder with krepro's programs for this host: those in `programs` if they suit it.
  fs::path put_programs(const fs::path& programs) const;

  /// As machine_id() gives it there.
  std::string machine_id() const;

  /// Also of a host that has no helper, and so is home.
  Position look() const;
  Position ask(const HelperRequest& request) const;
  Survey survey(const SurveyRequest& request) const;
  HoldPlan holds(const HoldRequest& request) const;
  /// Through the helper. It does not throw.
  BugReport bug_report(const BugReportRequest& request) const;

 private:
  std::vector<std::string> ssh(const std::vector<std::string>& options) const;
  std::optional<std::string> start_master(std::chrono::seconds patience);
  std::string exchange(const HelperRequest& request, Clock::duration limit) const;
  HelperReply call_helper(const HelperRequest& request, Clock::duration limit) const;

  std::string name_, config_;
  bool is_this_machine_;
  bool uses_agent_ = true;
  HostFacts facts_;
  Clock::duration login_time_{};
  /// With a full disk, each command logs in by itself, so that nodes can still be sent home.
  ScratchFolder sockets_ = ScratchFolder::temporary_if_room();
  std::unique_ptr<Child> master_;
  mutable std::unique_ptr<Child> helper_;
};

/// This machine's, which outlasts its boots. It is hashed, since the id itself is not for sharing.
std::string machine_id();

/// An address of the first host on a subnet that all share; failing that, the one that ssh uses.
std::string shared_address(const std::vector<HostFacts>& hosts);

}  // namespace krepro
