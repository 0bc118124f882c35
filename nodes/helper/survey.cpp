#include "nodes/helper/survey.hpp"

#include <fmt/format.h>

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "nodes/helper/session/blockers.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/position.hpp"
#include "nodes/helper/session/transaction.hpp"
#include "nodes/helper/system/apt.hpp"
#include "nodes/helper/system/caller.hpp"

namespace krepro {
namespace {

std::string interface_with(const Machine& machine, const std::string& address) {
  const std::string line =
      address.empty() ? ""
                      : machine.try_tool({"ip", "-brief", "address", "show", "to", address}).output;
  return line.substr(0, line.find_first_of(" @"));
}

/// Of a kernel that is not installed, from its packages unpacked. Nobody has agreed to trust them
/// yet, so that is done with the caller's rights.
Blockers inspect_packages(const Machine& machine, const Transaction& transaction,
                          const Words& vital) {
  const ScratchFolder folder(machine / "/var/lib/krepro/unpacked");
  const Caller caller = Caller::from_sudo();
  fs::permissions(folder.path, fs::perms::owner_all);
  Words debs;
  for (const auto& [name, version] : transaction.changes.installed) {
    if (belongs_to_driver(name) || name.starts_with("linux-headers-")) continue;
    const auto given = std::ranges::find(transaction.install, name, &Offer::name);
    if (given != transaction.install.end() && !given->file.empty()) {
      debs.push_back(given->file);
    } else {
      machine.run_tool(
          {"env", "-C", folder.path, "apt-get", "download", fmt::format("{}={}", name, version)});
    }
  }
  for (const fs::path& downloaded : list_directory(folder.path)) debs.push_back(downloaded);
  if (chown(folder.path.c_str(), caller.uid, caller.gid) != 0) throw_errno(folder.path);
  for (const std::string& deb : debs)
    machine.run_tool(caller.own_rights() +
                     Words{"dpkg-deb", "--extract", deb, folder.path / "tree"});
  return find_kernel_blockers(machine, Root(folder.path / "tree"), transaction.install_plan.release,
                              vital);
}

}  // namespace

Survey survey_node(const Machine& machine, const SurveyRequest& request) {
  Survey survey;
  if (const auto session = Session::load(machine)) {
    survey.blockers = {held_by(*session)};
    return survey;
  }
  const Fd lock = lock_node(machine);
  survey.blockers = find_node_blockers(machine, running_release(machine));
  if (!survey.blockers.empty()) return survey;
  const Home home = find_home(machine);
  const bool is_cure = std::ranges::any_of(request.wanted, &BootRequest::is_cure);
  // A kernel that came without its module is a reason for a cure, which checks the one it boots.
  survey = {home.release,
            home.driver,
            proven_combinations(machine, home.release),
            find_tool_blockers(machine, home.release, is_cure ? "" : home.driver),
            {},
            fs::exists(machine / "/dev/watchdog"),
            running_arguments(machine)};
  if (const auto unsettled = is_cure ? find_unsettled_change(machine) : std::nullopt)
    survey.blockers.push_back(*unsettled);
  if (!survey.blockers.empty()) return survey;
  for (const UnsavedAddress& each : find_unsaved_addresses(machine))
    survey.unsaved_addresses.push_back(each.name());

  const Words vital = vital_modules(machine, interface_with(machine, request.address));
  std::set<std::pair<std::string, Words>> inspected;
  std::size_t new_kernels = 0;
  bool replaces_packages = false;
  for (const BootRequest& wanted : request.wanted) {
    const Transaction transaction =
        plan_transaction(machine, home, wanted, Caller::from_sudo().own_rights());
    InstallPlan& install_plan = survey.install_plans.emplace_back(transaction.install_plan);
    replaces_packages |= !transaction.changes.removed.empty() ||
                         std::ranges::any_of(transaction.changes.installed, [&](const auto& each) {
                           return home.has(each.first);
                         });
    if (!install_plan.missing.empty() || !install_plan.blockers.empty() ||
        !inspected.emplace(install_plan.release, wanted.debs).second)
      continue;
    const bool is_new = std::ranges::any_of(transaction.changes.installed, [](const auto& each) {
      return each.first.starts_with("linux-image-");
    });
    new_kernels += is_new ? 1 : 0;
    install_plan.blockers =
        is_new ? inspect_packages(machine, transaction, vital)
               : find_kernel_blockers(machine, machine, install_plan.release, vital);
  }
  if (std::ranges::any_of(survey.install_plans, [&](const InstallPlan& each) {
        return is_older_version(home.release, each.release);
      }))
    survey.upgradable_arguments = upgradable_argument_packages(machine, home.packages);
  survey.blockers = find_space_blockers(machine, home.release, new_kernels);
  if (replaces_packages && !machine.system().has_program("dpkg-repack")) {
    survey.blockers.push_back({"saving the way back from a driver needs dpkg-repack",
                               "Run: sudo apt-get install dpkg-repack"});
  }
  return survey;
}

}  // namespace krepro
