#include "nodes/ssh/holds.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

void ask_each(Fleet& fleet, HoldOutcome& outcome) {
  outcome.nodes.resize(fleet.hosts().size());
  Fleet::for_each(fleet.all(), [&](const Host& host) {
    outcome.nodes.at(fleet.index_of(host)) = {host.name(), host.holds(outcome.request)};
  });
  std::vector<std::string> lines;
  for (const auto& [name, plan] : outcome.nodes) {
    for (const Blocker& blocker : plan.blockers)
      lines.emplace_back(Error(blocker.cause, blocker.remedy).at(name).what());
  }
  outcome.refused = fmt::format("{}", fmt::join(lines, " "));
}

void take_back(Fleet& fleet, const HoldOutcome& failed) {
  HoldOutcome undone{{HoldAction::undo, true, failed.request.id}};
  try {
    if (failed.request.action != HoldAction::undo) {
      ask_each(fleet, undone);
      if (undone.refused.empty()) return;
    }
  } catch (const Error& error) {
    undone.refused = error.what();
  }
  throw NeedsAPerson(fmt::format(
      "{} The nodes' holds may now differ. {} Put that right, then run: krepro hold --undo",
      failed.refused, undone.refused));
}

}  // namespace

HoldOutcome plan_holds(Fleet& fleet, HoldAction action, const Verified& verified) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  HoldOutcome outcome{{action, false, "", verified}};
  if (action != HoldAction::undo) outcome.request.id = fmt::format("{:020}", now.count());
  // Stale lists would hide the kernel that the next update brings.
  if (action == HoldAction::lift)
    Fleet::for_each(fleet.all(), [](const Host& host) { host.ask(RefreshRequest{}); });
  ask_each(fleet, outcome);
  for (const auto& [name, plan] : outcome.nodes)
    outcome.request.id = std::max(outcome.request.id, plan.change.id);
  for (auto& [name, plan] : outcome.nodes) {
    if (plan.change.id != outcome.request.id) plan = {};
  }
  return outcome;
}

void apply_holds(Fleet& fleet, HoldOutcome& outcome) {
  outcome.request.apply = true;
  try {
    ask_each(fleet, outcome);
  } catch (const Error& error) {
    outcome.refused = error.what();
  }
  outcome.applied = outcome.refused.empty();
  if (!outcome.applied) take_back(fleet, outcome);
}

}  // namespace krepro
