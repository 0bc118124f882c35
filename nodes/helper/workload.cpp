#include "nodes/helper/workload.hpp"

#include "base/json.hpp"
#include "nodes/helper/units.hpp"

namespace krepro {
namespace {

/// Only root may enter it, since a user's command may hold a secret.
const fs::path kFailureFolder = "/var/lib/krepro/after-failed";

}  // namespace

void restart_workload(const Terms& terms) {
  if (terms.after.empty()) return;
  const Finished after =
      run_command({as_user(terms, {"sh", "-c", terms.after})}, std::chrono::minutes(10));
  if (after.succeeded()) return forget_workload_trouble();
  fs::create_directories(kFailureFolder);
  fs::permissions(kFailureFolder, fs::perms::owner_all);
  write_file(kFailureFolder / "terms.json", dump_json(terms));
  write_file(kFailureFolder / "trouble", "the 'after' command gave " + after.describe());
}

std::string workload_trouble() { return read_if_there(kFailureFolder / "trouble"); }

void retry_workload() {
  if (!workload_trouble().empty())
    restart_workload(parse_json(read_file(kFailureFolder / "terms.json")).get<Terms>());
}

void forget_workload_trouble() { fs::remove_all(kFailureFolder); }

}  // namespace krepro
