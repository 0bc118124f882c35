#include <iostream>

#include "base/error.hpp"
#include "cli/drive.hpp"
#include "cli/nodes_named.hpp"
#include "matrix/runner/checkup.hpp"
#include "reports/nodes/holds_report.hpp"
#include "reports/render/json_report.hpp"

namespace krepro {

ExitCode HoldCommand::execute(bool json) const {
  Fleet fleet(find_nodes(names));
  fleet.connect();
  if (!undo) refuse_to_hold_a_bad_kernel(fleet);
  HoldOutcome outcome = plan_holds(fleet, undo ? HoldAction::undo : HoldAction::hold);
  if (outcome.refused.empty()) {
    (plan_only && !json ? std::cout : std::cerr) << render_hold_plan(outcome);
    if (!plan_only && outcome.changes_anything()) {
      confirm(yes);
      apply_holds(fleet, outcome);
    }
  }
  if (!outcome.refused.empty()) throw Error::relayed(outcome.refused);
  std::cout << (json        ? render_json(outcome)
                : plan_only ? ""
                            : render_hold_result(outcome, fleet.settings()));
  return ExitCode::pass;
}

}  // namespace krepro
