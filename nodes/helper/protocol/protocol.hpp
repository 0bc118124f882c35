// What the controller asks of a node's root helper. A request is a line of JSON on the helper's
// stdin, and its answer one line of JSON. Each is safe to repeat.
#pragma once

#include <boost/describe/class.hpp>
#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/names.hpp"
#include "collectors/bug_report.hpp"

namespace krepro {

constexpr const char* kHelperPath = "/usr/local/libexec/krepro/krepro-helper";
/// It exists for as long as a run holds the node, and has all that is needed to undo the run.
constexpr const char* kSessionFolder = "/var/lib/krepro/session";
/// Touching it tells the node that its controller is still there. It needs no root.
constexpr const char* kLeaseFile = "/run/krepro-lease";

/// On which a run holds a node.
struct SessionConfig {
  std::string run{};
  std::string user{};
  std::vector<std::string> nodes{};
  std::chrono::seconds deadline_s{600};  ///< with no word from the controller, before it goes home
  std::string after{};                   ///< the user's command, for once it is home
  std::vector<std::string> resume{};     ///< started after each boot, on the controller's own node
  std::size_t most_resumes = 0;
};
BOOST_DESCRIBE_STRUCT(SessionConfig, (),
                      (run, user, nodes, deadline_s, after, resume, most_resumes))

/// A kernel and a driver. Empty means the node's own.
struct BootRequest {
  std::string release{};
  std::string driver{};
  std::vector<std::string>
      debs{};  ///< on the node; one of them is the kernel, in place of `release`
  std::vector<std::string> sha256s{};  ///< of each of them, as the plan showed it
};
BOOST_DESCRIBE_STRUCT(BootRequest, (), (release, driver, debs, sha256s))

struct Blocker {
  std::string cause, remedy;
};
BOOST_DESCRIBE_STRUCT(Blocker, (), (cause, remedy))
using Blockers = std::vector<Blocker>;

/// Answered with a BootState.
struct LookRequest {
  static constexpr const char* kTag = "look";
  bool settle = false;  ///< in a trial boot, first wait for the driver and the RDMA ports
};
BOOST_DESCRIBE_STRUCT(LookRequest, (), (settle))

/// Answered with a Survey. It changes nothing.
struct SurveyRequest {
  static constexpr const char* kTag = "survey";
  std::vector<BootRequest> wanted;
  std::string address;  ///< by which the controller reaches the node
};
BOOST_DESCRIBE_STRUCT(SurveyRequest, (), (wanted, address))

/// This and the rest are answered with a BootState. It takes the node, and pins its home.
struct BeginRequest {
  static constexpr const char* kTag = "begin";
  SessionConfig terms;
};
BOOST_DESCRIBE_STRUCT(BeginRequest, (), (terms))

/// Installs what is wanted, and makes it the next boot, once.
struct ArmRequest {
  static constexpr const char* kTag = "arm";
  SessionConfig terms;
  BootRequest wanted;
  std::string cmdline;  ///< a CmdlineEdit
  std::string token;
};
BOOST_DESCRIBE_STRUCT(ArmRequest, (), (terms, wanted, cmdline, token))

struct RebootRequest {
  static constexpr const char* kTag = "reboot";
};
BOOST_DESCRIBE_STRUCT(RebootRequest, (), ())

/// Undoes all that it can. If the session remains, the node needs a reboot, and then finishes by
/// itself. At home it tries a failed `after` once more, and its answer is the last to report that.
struct ReturnRequest {
  static constexpr const char* kTag = "return";
  bool will_reboot = false;    ///< even if it need not, as its neighbours do
  bool forget_resume = false;  ///< the run is not to go on after that reboot
};
BOOST_DESCRIBE_STRUCT(ReturnRequest, (), (will_reboot, forget_resume))

/// apt-get update.
struct RefreshRequest {
  static constexpr const char* kTag = "refresh";
};
BOOST_DESCRIBE_STRUCT(RefreshRequest, (), ())

/// As it was seen running.
struct Verified {
  std::string release{};
  std::optional<std::string> package_version{};  ///< none if it has yet to run
  std::string driver{};
  std::vector<std::string>
      mitigation_packages{};  ///< parts of the names of those that it relies on
};
BOOST_DESCRIBE_STRUCT(Verified, (), (release, package_version, driver, mitigation_packages))

BOOST_DEFINE_ENUM_CLASS(HoldAction, hold, lift, undo)

/// Answered with a HoldPlan.
struct HoldRequest {
  static constexpr const char* kTag = "hold";
  HoldAction action = HoldAction::hold;
  bool apply = false;
  std::string id{};  ///< of the change, alike on all nodes; an undo with none takes the latest
  Verified verified{};
};
BOOST_DESCRIBE_STRUCT(HoldRequest, (), (action, apply, id, verified))

using HelperRequest =
    std::variant<LookRequest, SurveyRequest, BeginRequest, ArmRequest, RebootRequest, ReturnRequest,
                 BugReportRequest, RefreshRequest, HoldRequest>;

/// How far the last one-shot entry got.
struct Attempt {
  std::string token{};
  std::string release{};
  std::string armed_in{};  ///< a boot id
  bool entered = false;
  bool loaded = false;
  bool deadline_passed = false;  ///< it booted, heard from no controller, and went home
  std::string combination{};
};
BOOST_DESCRIBE_STRUCT(Attempt, (),
                      (token, release, armed_in, entered, loaded, deadline_passed, combination))

/// Names what a trial boots: the release, then any edit and any other driver than the node's own.
std::string combination_name(const std::string& release, const std::string& cmdline,
                             const std::string& driver, const std::string& home_driver);

struct BootState {
  static constexpr const char* kTag = "position";
  std::string boot_id, release, driver;
  std::string token;                ///< of this boot; empty unless it is a trial
  std::vector<std::string> proven;  ///< combinations that have booted here
  std::optional<SessionConfig> held;
  Attempt attempt;
  bool returning = false;
  std::string trouble;  ///< why it could not finish returning, or restart the user's workload
  std::string home_release{}, home_driver{};  ///< while it is held
};
BOOST_DESCRIBE_STRUCT(BootState, (),
                      (boot_id, release, driver, token, proven, held, attempt, returning, trouble,
                       home_release, home_driver))

/// What it would take to boot one BootRequest.
struct InstallPlan {
  std::string release{};
  std::string missing{};  ///< why this kernel and this driver cannot exist together
  Blockers blockers{};
  std::vector<std::string> changes{};  ///< "+name=version" or "-name"
  bool home_loses_gpu = false;
};
BOOST_DESCRIBE_STRUCT(InstallPlan, (), (release, missing, blockers, changes, home_loses_gpu))

struct Survey {
  static constexpr const char* kTag = "survey";
  std::string release, driver;  ///< home's
  std::vector<std::string> proven;
  Blockers blockers;
  std::vector<InstallPlan> install_plans;
  bool has_watchdog = false;
};
BOOST_DESCRIBE_STRUCT(Survey, (), (release, driver, proven, blockers, install_plans, has_watchdog))

/// A node keeps these as its undo, so member names are a format.
struct HoldChange {
  std::string id{};
  std::vector<std::string> hold{}, unhold{}, manual{}, automatic{};  ///< for apt-mark
  std::string settings{}, hook{};  ///< krepro's GRUB drop-in and kernel hook; empty for none
  std::string pinned{};            ///< the release that `settings` makes the default
  bool changes_menu = false;
  std::vector<std::string> unpin{},
      repin{};  ///< the user's files, whose pin is commented out or back
};
BOOST_DESCRIBE_STRUCT(HoldChange, (),
                      (id, hold, unhold, manual, automatic, settings, hook, pinned, changes_menu,
                       unpin, repin))

struct HoldPlan {
  static constexpr const char* kTag = "holds";
  Blockers blockers{};
  HoldChange change{};
  bool changes_anything = false;
  std::string arguments{};  ///< with which the node boots
  std::vector<std::string> cautions{};
};
BOOST_DESCRIBE_STRUCT(HoldPlan, (), (blockers, change, changes_anything, arguments, cautions))

struct HelperError {
  static constexpr const char* kTag = "error";
  std::string message;
};
BOOST_DESCRIBE_STRUCT(HelperError, (), (message))

using HelperReply = std::variant<BootState, Survey, BugReport, HoldPlan, HelperError>;

/// Each carries krepro's version, and the parsers throw if it is not ours.
std::string to_line(const HelperRequest& request);
std::string to_line(const HelperReply& reply);
HelperRequest parse_helper_request(std::string_view line);
HelperReply parse_helper_reply(std::string_view line);

}  // namespace krepro
