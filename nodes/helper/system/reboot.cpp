#include "nodes/helper/system/reboot.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "nodes/helper/system/dpkg.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

constexpr const char* kFirmwareService = "nvidia-spark-mlnx-firmware-manager.service";

}  // namespace

bool firmware_service_is_running(const Root& root) {
  // By its processes, since a unit may stay "active" once they have ended.
  return !read_if_there(root / "/sys/fs/cgroup/system.slice" / kFirmwareService / "cgroup.procs")
              .empty();
}

std::optional<Blocker> find_update_under_way(const Root& root) {
  if (dpkg_is_locked(root)) return Blocker{"dpkg is busy", "Wait for the upgrade to end"};
  if (!firmware_service_is_running(root)) return std::nullopt;
  return Blocker{fmt::format("{} may be writing the NIC's firmware", kFirmwareService),
                 "Wait for it to end, and leave the power on"};
}

std::optional<Blocker> find_inhibitor(const Machine& machine) {
  if (list_directory(machine / "/run/systemd/inhibit").empty()) return std::nullopt;
  const std::string table =
      machine.try_tool({"systemd-inhibit", "--list", "--no-legend", "--no-pager"}).output;
  for (const std::string_view line : split_lines(table)) {
    const auto words = split(line);
    if (words.empty() || words.back() != "block" ||
        std::ranges::count(split(line, " :"), "shutdown") == 0)
      continue;
    return Blocker{fmt::format("a program blocks reboots ({})", fmt::join(words, " ")),
                   "Wait for it, or close it"};
  }
  return std::nullopt;
}

void wait_until_safe_to_reboot(const Machine& machine) {
  for (const Deadline deadline = machine.system().now() + kLongestUpdate;;
       machine.system().pause(2s)) {
    std::optional<Blocker> busy = find_update_under_way(machine);
    if (!busy) busy = find_inhibitor(machine);
    if (!busy) return;
    if (machine.system().now() > deadline)
      throw Error(fmt::format("it was not rebooted: after {} minutes, {}", kLongestUpdate.count(),
                              busy->cause),
                  busy->remedy);
  }
}

void reboot_when_safe(const Machine& machine) {
  wait_until_safe_to_reboot(machine);
  // systemctl's own check would also refuse while another user is logged in.
  machine.run_tool({"systemctl", "reboot", "--no-block", "--check-inhibitors=no"});
}

}  // namespace krepro
