#include "nodes/ssh/holds.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

/// Of the session in which a cure is undone.
std::string undo_run(const std::string& id) { return "undo-" + id; }

void ask_each(Fleet& fleet, HoldOutcome& outcome, const SessionConfig& terms) {
  outcome.nodes.resize(fleet.hosts().size());
  Fleet::for_each(fleet.all(), [&](const Host& host) {
    HoldRequest request = outcome.request;
    request.terms = terms_on(host, terms);
    request.terms.run = undo_run(request.id);
    outcome.nodes.at(fleet.index_of(host)) = {host.name(), host.holds(request)};
  });
  std::vector<std::string> lines;
  for (const auto& [name, plan] : outcome.nodes) {
    for (const Blocker& blocker : plan.blockers)
      lines.emplace_back(Error(blocker.cause, blocker.remedy).at(name).what());
  }
  outcome.refused = fmt::format("{}", fmt::join(lines, " "));
}

/// With no id it only looks, once each node has ended any request that we lost touch with.
std::vector<BootState> mark_each(Fleet& fleet, const MarkRequest& request) {
  std::vector<BootState> nodes(fleet.hosts().size());
  Fleet::for_each(fleet.all(),
                  [&](const Host& host) { nodes.at(fleet.index_of(host)) = host.ask(request); });
  return nodes;
}

/// One step towards agreement. Returns how the nodes are if they have reached it.
std::optional<std::vector<BootState>> settle_once(Fleet& fleet, const SessionConfig& terms) {
  std::vector<BootState> nodes = mark_each(fleet, {});
  for (const BootState& at : nodes) {
    if (!at.held || !at.held->run.starts_with(undo_run(""))) continue;
    fleet.bring_home(at.held->run);
    return std::nullopt;
  }
  const auto open = std::ranges::find_if_not(nodes, &BootState::is_settled);
  if (open == nodes.end()) return nodes;
  if (std::ranges::any_of(nodes, [&](const BootState& at) {
        return at.change_id == open->change_id && at.is_settled();
      })) {
    mark_each(fleet, {open->change_id, ChangeState::closed});
    return std::nullopt;
  }
  HoldOutcome undo{{HoldAction::undo, true, open->change_id}};
  ask_each(fleet, undo, terms);
  if (!undo.refused.empty()) throw Error::relayed(undo.refused);
  return std::nullopt;
}

}  // namespace

HoldOutcome plan_holds(Fleet& fleet, HoldAction action, const Verified& verified) {
  HoldOutcome outcome{{action, false, "", verified}};
  if (action != HoldAction::undo) outcome.request.id = new_change_id();
  // Stale lists would hide the kernel that the next update brings.
  if (action == HoldAction::lift)
    Fleet::for_each(fleet.all(), [](const Host& host) { host.ask(RefreshRequest{}); });
  ask_each(fleet, outcome, {});
  for (const auto& [name, plan] : outcome.nodes)
    outcome.request.id = std::max(outcome.request.id, plan.change.id);
  for (auto& [name, plan] : outcome.nodes) {
    if (plan.change.id != outcome.request.id) plan = {};
  }
  return outcome;
}

std::string new_change_id() {
  return fmt::format("{:020}", std::chrono::system_clock::now().time_since_epoch().count());
}

void apply_holds(Fleet& fleet, HoldOutcome& outcome) {
  const std::string& id = outcome.request.id;
  const bool is_undo = outcome.request.action == HoldAction::undo;
  const SessionConfig terms = session_terms(fleet.settings());
  outcome.request.apply = true;
  HoldOutcome made = outcome;
  try {
    if (is_undo) mark_each(fleet, {id, ChangeState::open});
    ask_each(fleet, made, terms);
    if (!is_undo && made.refused.empty()) mark_each(fleet, {id, ChangeState::closed});
  } catch (const Error& error) {
    made.refused = error.what();
  }
  const bool has_it =
      std::ranges::count(settle_holds(fleet, terms, made.refused), id, &BootState::change_id) > 0;
  outcome.applied = made.refused.empty() || has_it != is_undo;
  if (made.refused.empty()) outcome.nodes = made.nodes;
  if (!outcome.applied) outcome.refused = made.refused;
}

std::vector<BootState> settle_holds(Fleet& fleet, const SessionConfig& terms,
                                    const std::string& why) {
  // Looking, undoing, coming home and looking again, each of which a node may drop out of.
  constexpr int kMaxSteps = 10;
  std::string trouble;
  for (int step = 0; step < kMaxSteps; ++step) {
    try {
      if (auto nodes = settle_once(fleet, terms)) return *nodes;
    } catch (const Error& error) {
      trouble = error.what();
      for (Host& host : fleet.hosts()) fleet.await(host);
    }
  }
  throw NeedsAPerson(std::string(trim(
      fmt::format("{} The nodes' holds may now differ. {} Put that right, then run: krepro restore",
                  why, trouble))));
}

void restore_nodes(Fleet& fleet) {
  std::string trouble;
  try {
    fleet.bring_home("");
  } catch (const WorkloadDown& down) {
    trouble = down.what();
  }
  const std::vector<NodeStatus> nodes = look_at_nodes(fleet);
  if (std::ranges::any_of(
          nodes, [](const NodeStatus& node) { return !node.position || !node.is_settled(); }))
    settle_holds(fleet, session_terms(fleet.settings()), trouble);
  if (!trouble.empty()) throw WorkloadDown(trouble);
}

}  // namespace krepro
