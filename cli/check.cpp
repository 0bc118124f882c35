#include <iostream>

#include "cli/drive.hpp"
#include "cli/nodes_named.hpp"
#include "reports/findings/findings_report.hpp"
#include "reports/nodes/next_steps.hpp"

namespace krepro {
namespace {

/// A folder named after a host does not make that name a report.
bool names_a_report(const std::string& name) {
  return contains(name, "/") || (fs::is_regular_file(name) && fs::path(name).has_extension()) ||
         fs::exists(fs::path(name) / "sos_commands");
}

}  // namespace

ExitCode CheckCommand::execute(bool json) const {
  NodesToCheck named = where;
  std::ranges::copy_if(where.names.nodes, std::back_inserter(named.roots), names_a_report);
  std::erase_if(named.names.nodes, names_a_report);
  const Checkup checkup = check_named(named);
  std::cout << (json ? render_checkup_json(checkup)
                     : render_checkup(checkup, stdout_takes_colour()) +
                           next_after_check(checkup, live_nodes(named)));
  return exit_code_of(checkup.health());
}

}  // namespace krepro
