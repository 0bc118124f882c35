#include "nodes/helper/workload.hpp"

#include "base/json.hpp"
#include "nodes/helper/units.hpp"

namespace krepro {
namespace {

/// Only root may enter it, since a user's command may hold a secret.
const fs::path kFailureFolder = "/var/lib/krepro/after-failed";

}  // namespace

void restart_workload(const Machine& machine, const SessionConfig& terms) {
  if (terms.after.empty()) return;
  const Finished after =
      machine.system().run({as_user(terms, {"sh", "-c", terms.after})}, std::chrono::minutes(10));
  if (after.succeeded()) return forget_workload_trouble(machine);
  fs::create_directories(machine / kFailureFolder);
  fs::permissions(machine / kFailureFolder, fs::perms::owner_all);
  machine.write(machine / kFailureFolder / "terms.json", dump_json(terms));
  machine.write(machine / kFailureFolder / "trouble",
                "the 'after' command gave " + after.describe());
}

std::string workload_trouble(const Machine& machine) {
  return read_if_there(machine / kFailureFolder / "trouble");
}

void retry_workload(const Machine& machine) {
  if (!workload_trouble(machine).empty())
    restart_workload(
        machine,
        parse_json(read_file(machine / kFailureFolder / "terms.json")).get<SessionConfig>());
}

void forget_workload_trouble(const Machine& machine) { machine.remove(machine / kFailureFolder); }

}  // namespace krepro
