#include "collectors/bug_report.hpp"

#include <boost/algorithm/hex.hpp>

#include "base/process.hpp"

namespace krepro {

BugReport capture_bug_report(const BugReportRequest& request) {
  constexpr std::size_t kLargest = 7 * kMiB;  // as hex, it has to fit a child's output
  const std::optional<fs::path> script = find_program("nvidia-bug-report.sh");
  if (!script) return {.trouble = "the node has no nvidia-bug-report.sh"};
  if (geteuid() != 0)
    return {.trouble = "it needs root, which krepro setup grants", .needs_root = true};
  const ScratchFolder folder = ScratchFolder::temporary();
  const Finished finished = run_command(
      {{"sh", "-c", R"(cd "$1" && exec "$0")", *script, folder.path}}, request.timeout_s);
  BugReport report{.trouble = finished.succeeded() ? "" : "it gave " + finished.describe()};
  try {
    report.gzip_hex =
        boost::algorithm::hex(read_file(folder.path / "nvidia-bug-report.log.gz", kLargest));
  } catch (const std::system_error& error) {
    if (report.trouble.empty()) report.trouble = "its output: " + error.code().message();
  }
  return report;
}

}  // namespace krepro
