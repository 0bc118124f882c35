#include "planners/runs/own_runs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.hpp"

namespace krepro {
namespace {

/// A link may outlive its run, and in a folder such as /tmp another user can then take its place.
/// Root owns all on a file system that has no owners.
bool is_another_users(const fs::path& path) {
  struct stat found {};
  return stat(path.c_str(), &found) != 0 || (found.st_uid != geteuid() && found.st_uid != 0);
}

}  // namespace

bool is_own_run(const RunFolder& run) {
  std::error_code ignored;
  const std::string id = fs::canonical(run.path, ignored).filename();
  const bool is_bundle = fs::exists(run.path / "SHA256SUMS", ignored);
  return !id.empty() && id.find_first_not_of("0123456789-") == std::string::npos && !is_bundle &&
         fs::equivalent(default_store() / id, run.path, ignored) && !is_another_users(run.path) &&
         !is_another_users(run.journal());
}

void require_own_run(const RunFolder& run) {
  if (is_own_run(run)) return;
  throw Error(
      fmt::format("{} is not a run that you started here, so nothing that it names is run",
                  run.path.string()),
      fmt::format("Read it with: {}. If it is yours, use the account and XDG_STATE_HOME that "
                  "started it, or move its folder, named by its id, into {}",
                  shell_line({"krepro", "report", run.path}), default_store().string()));
}

}  // namespace krepro
