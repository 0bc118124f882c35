#include "nodes/helper/session/workload.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "nodes/helper/session/units.hpp"

namespace krepro {
namespace {

/// Only root may enter it, since a user's command may hold a secret.
const fs::path kFailureFolder = "/var/lib/krepro/after-failed";
const fs::path kDifferencesFile = "/var/lib/krepro/not-as-found";

}  // namespace

void restart_workload(const Machine& machine, const SessionConfig& terms) {
  if (terms.after.empty()) return;
  const Finished after =
      machine.system().run({as_user(terms, {"sh", "-c", terms.after})}, std::chrono::minutes(10));
  if (after.succeeded()) return machine.remove(machine / kFailureFolder);
  fs::create_directories(machine / kFailureFolder);
  fs::permissions(machine / kFailureFolder, fs::perms::owner_all);
  machine.write(machine / kFailureFolder / "terms.json", dump_json(terms));
  machine.write(machine / kFailureFolder / "trouble", describe_failed_after(after));
}

void note_not_as_found(const Machine& machine, const Words& differences) {
  if (!differences.empty())
    machine.write(machine / kDifferencesFile, fmt::format("{}", fmt::join(differences, ". ")));
}

std::string trouble_at_home(const Machine& machine) {
  Words troubles = {read_if_there(machine / kDifferencesFile),
                    read_if_there(machine / kFailureFolder / "trouble")};
  std::erase(troubles, "");
  return fmt::format("{}", fmt::join(troubles, ". "));
}

void retry_workload(const Machine& machine) {
  if (fs::exists(machine / kFailureFolder / "trouble"))
    restart_workload(
        machine,
        parse_json(read_file(machine / kFailureFolder / "terms.json")).get<SessionConfig>());
}

void forget_trouble_at_home(const Machine& machine) {
  for (const fs::path& path : {kFailureFolder, kDifferencesFile}) {
    if (fs::exists(machine / path)) machine.remove(machine / path);
  }
}

}  // namespace krepro
