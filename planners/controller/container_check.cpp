#include "planners/controller/container_check.hpp"

#include <atomic>

#include "base/error.hpp"
#include "matrix/plan/container.hpp"

namespace krepro {
namespace {

constexpr const char* kHasPythonNccl = "krepro-python-has-nccl";

std::string remedy_for_container(const std::string& errors, const std::string& image) {
  if (contains(errors, "docker: not found") || contains(errors, "docker: command not found"))
    return "Install Docker, or set 'wrap' for another engine";
  if (contains(errors, "docker.sock") && contains(errors, "permission denied"))
    return "Join the group docker, and log in again";
  if (contains(errors, "No such image"))
    return "Run there: " + shell_line({"docker", "pull", image});
  if (contains(errors, "GLIBC_")) return "Build krepro on a system no newer than the image's";
  if (contains(errors, "libibverbs"))
    return "Use an image that has rdma-core, as NCCL needs it too";
  return "Put that right, and try again";
}

}  // namespace

void check_container(RunPlan& plan, Fleet& fleet, const fs::path& programs) {
  if (plan.container.empty()) return;
  const std::string script = std::string(
                                 "/krepro/reg-mr --help >/dev/null || exit; ! python3 -c 'import "
                                 "nvidia.nccl' 2>/dev/null || echo ") +
                             kHasPythonNccl;
  std::atomic<std::size_t> with_python_nccl = 0;
  Fleet::for_each(fleet.all(), [&](const Host& host) {
    const std::string volume = "--volume=" + host.put_programs(programs).string() + ":/krepro:ro";
    const Finished tried = host.try_run(container_wrap(plan.container, {volume}) + ' ' +
                                            shell_line({"sh", "-c", script}) + " </dev/null",
                                        std::chrono::minutes(5));
    if (!tried.succeeded()) {
      // Docker's last line only points to its help.
      const auto lines = split(tried.errors, "\n");
      const auto cause = std::ranges::find_if(
          lines, [](std::string_view line) { return line.starts_with("docker: "); });
      throw Error("the tests cannot run in " + plan.container + " (" +
                      (cause != lines.end() ? std::string(*cause) : tried.describe()) + ')',
                  remedy_for_container(tried.errors, plan.container))
          .at(host.name());
    }
    with_python_nccl += contains(tried.output, kHasPythonNccl) ? 1 : 0;
  });
  if (with_python_nccl == fleet.hosts().size() && !plan.varies_nccl() && !plan.search() &&
      plan.has_nccl_test())
    plan.nccls = {"python3"};
}

}  // namespace krepro
