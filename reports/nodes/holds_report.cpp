#include "reports/nodes/holds_report.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/nodes/next_steps.hpp"

namespace krepro {
namespace {

std::string say_pin(const HoldChange& change, const HoldRequest& request) {
  if (request.action == HoldAction::undo) return change.changes_menu ? "as it was before" : "";
  if (change.pinned.empty()) return "the newest kernel";
  return change.pinned +
         (change.hook.empty() ? "" : ", until " + request.verified.release + " is installed");
}

}  // namespace

std::string render_hold_plan(const HoldOutcome& outcome) {
  std::string text;
  for (const auto& [name, plan] : outcome.nodes) {
    text += printable(name) + (plan.changes_anything ? ":\n" : ": nothing to change\n");
    if (!plan.changes_anything) continue;
    const auto add = [&](const char* label, const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        if (!value.empty()) text += fmt::format("  {:9}{}\n", label, printable(value));
      }
    };
    add("hold", plan.change.hold);
    add("lift", plan.change.unhold);
    add("keep", plan.change.manual);
    add("boot", {say_pin(plan.change, outcome.request)});
    add("remove", plan.removals);
    if (plan.change.cure)
      add("reboot",
          {plan.reboots_into.empty() ? ""
                                     : "now, into " + plan.reboots_into + " as it booted before"});
    add("caution:", plan.cautions);
  }
  return text;
}

std::string render_hold_result(const HoldOutcome& outcome, const SshSettings& ssh) {
  if (!outcome.refused.empty()) return "No hold was lifted: " + printable(outcome.refused) + '\n';
  if (outcome.request.action == HoldAction::undo)
    return outcome.changes_anything() ? "That is undone.\n" : "There is nothing to undo.\n";
  const std::string undo =
      outcome.changes_anything()
          ? " To undo: " + printable(shell_line(on_these_nodes({"hold", "--undo"}, ssh))) + '\n'
          : "\n";
  return (outcome.request.action == HoldAction::hold
              ? "The running kernel is pinned and held." + undo +
                    "Once there is a newer one, krepro verify tests it, and with --lift-holds lets "
                    "it in.\n"
              : "The holds are lifted." + undo) +
         next_after_holds(outcome.request.action, ssh);
}

}  // namespace krepro
