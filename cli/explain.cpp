#include <iostream>

#include "base/error.hpp"
#include "cli/drive.hpp"
#include "cli/nodes_named.hpp"
#include "diagnosis/logs/log_files.hpp"
#include "reports/findings/findings_report.hpp"
#include "reports/nodes/next_steps.hpp"

namespace krepro {

ExitCode ExplainCommand::execute(bool json) const {
  if (files.empty() && isatty(STDIN_FILENO) != 0)
    throw Error("no log is named", "Name one, or pipe it in");
  std::vector<LogReading> logs;
  for (const std::string& file : files.empty() ? std::vector<std::string>{"-"} : files)
    std::ranges::move(read_logs(expand_home(file)), std::back_inserter(logs));
  const bool asks_nodes = !where.names.nodes.empty() || !where.roots.empty();
  const Checkup asked = asks_nodes ? check_named(where) : Checkup{};
  const Explanation explanation = explain(logs, asked);
  const std::string next =
      asks_nodes ? next_after_check(asked, live_nodes(where)) : next_after_logs_alone();
  std::cout << (json ? render_explanation_json(explanation, choose_cure(asked))
                     : render_explanation(explanation, stdout_takes_colour()) + next);
  return exit_code_of(explanation.health);
}

}  // namespace krepro
