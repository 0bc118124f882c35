#include "nodes/helper/system/apt.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/lists.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

std::map<std::string, Policy> read_policies(const Machine& machine, const Words& names) {
  return parse_policies(machine.try_tool(Words{"apt-cache", "policy", "--"} + names).output);
}

}  // namespace

std::map<std::string, Policy> parse_policies(std::string_view output) {
  // A version's line is indented by this much, and the lines of its sources by more.
  constexpr std::size_t kVersionColumn = 5;
  std::map<std::string, Policy> policies;
  Policy* policy = nullptr;
  for (const std::string_view line : split_lines(output)) {
    const auto words = split(line, " *");
    if (words.size() == 1 && line == words[0] && line.ends_with(':'))
      policy = &policies[std::string(line.substr(0, line.size() - 1))];
    if (policy == nullptr || words.size() < 2) continue;
    if (words[0] == "Installed:") policy->installed = words[1];
    if (words[0] == "Candidate:") policy->candidate = words[1];
    if (line.find_first_not_of(" *") == kVersionColumn)
      policy->priorities[std::string(words[0])] = parse_integer<int>(words[1]).value_or(-1);
  }
  return policies;
}

Offers offers_from_apt(const Machine& machine, const Words& names) {
  Offers offers = parse_offers(machine.try_tool(Words{"apt-cache", "show", "--"} + names).output);
  std::map<std::string, Policy> policies = read_policies(machine, names);
  std::erase_if(offers,
                [&](const Offer& offer) { return !policies[offer.name].allows(offer.version); });
  std::ranges::stable_sort(offers, std::greater(), [&](const Offer& offer) {
    return policies[offer.name].priorities[offer.version];
  });
  return offers;
}

Words upgradable_argument_packages(const Machine& machine, const Packages& packages) {
  Words files, owners, upgradable;
  for (const fs::path& file : machine.matching("/etc/default/grub.d/*.cfg")) {
    if (contains(read_if_there(machine / file), "GRUB_CMDLINE")) files.push_back(file);
  }
  if (files.empty()) return {};
  const std::string found = machine.try_tool(Words{"dpkg-query", "--search"} + files).output;
  for (const std::string_view line : split_lines(found)) {
    const std::string name(line.substr(0, line.find(':')));
    if (packages.contains(name) && packages.at(name).is_installed() && !packages.at(name).held)
      add_once(owners, name);
  }
  if (owners.empty()) return {};
  for (const auto& [name, policy] : read_policies(machine, owners)) {
    if (policy.candidate != policy.installed && policy.priorities.contains(policy.candidate))
      upgradable.push_back(name);
  }
  return upgradable;
}

void refresh_lists(const Machine& machine) {
  // apt waits for dpkg's lock, but not for that of its lists, which its daily timer takes.
  const Deadline deadline = machine.system().now() + 5min;
  for (int failures = 0;; machine.system().pause(5s)) {
    const Finished update = machine.try_tool({"apt-get", "update"});
    if (update.succeeded()) return;
    const bool is_locked = contains(update.errors, "Could not get lock");
    if (is_locked ? machine.system().now() < deadline : ++failures < 2) continue;
    Words complaints;
    for (const std::string_view line : split_lines(update.errors)) {
      if (line.starts_with("E: ") && !contains(line, "Some index files"))
        complaints.emplace_back(line.substr(3));
    }
    throw Error("apt-get update fails: " + (complaints.empty()
                                                ? update.describe()
                                                : fmt::format("{}", fmt::join(complaints, " "))),
                is_locked ? "Wait for the other apt to end"
                          : "Mend that repository, or take it out of /etc/apt/sources.list.d");
  }
}

}  // namespace krepro
