#include "nodes/ssh/crash_signs.hpp"

#include <linux/watchdog.h>

#include "base/text.hpp"
#include "diagnosis/findings/kernel_failure.hpp"
#include "diagnosis/logs/log_reader.hpp"

namespace krepro {

CrashTraces read_crash_traces(const Host& host, const std::string& lost_boot) {
  const auto output_of = [&](const std::string& script) {
    return host.try_run(script, std::chrono::minutes(2)).output;
  };
  const std::string journal = "journalctl --quiet --no-pager --output=cat ";
  std::string id = lost_boot;
  std::erase(id, '-');
  return {output_of("cat /sys/class/watchdog/*/bootstatus"),
          output_of(journal + "--boot --unit=systemd-pstore.service"),
          id.empty() ? ""
                     : output_of(journal + shell_line({"--dmesg", "--lines=500", "--boot=" + id}))};
}

std::optional<std::string> find_crash_sign(const CrashTraces& traces) {
  LogLines lines;
  for (const std::string_view line : split_lines(traces.last_kernel_log))
    lines.push_back({{}, std::string(line)});
  for (const Finding& finding : diagnose_log(lines)) {
    if (is_kernel_failure(finding)) return "its kernel logged: " + finding.evidence;
  }
  // A console's log is kept after any reset, but a dmesg record only after an Oops or a panic.
  if (contains(traces.pstore_log, "PStore dmesg-"))
    return "it left a crash dump in /var/lib/systemd/pstore";
  for (const std::string_view status : split_lines(traces.watchdog_status)) {
    if ((parse_integer(status).value_or(0) & WDIOF_CARDRESET) != 0) return "its watchdog reset it";
  }
  return std::nullopt;
}

NodeFault weigh_restart(NodeFault restart, const std::optional<std::string>& sign) {
  if (sign) return restart.detail += ": " + *sign, restart;
  return {
      FaultKind::lab_error,
      restart.detail +
          ", but left no sign of a crash, so it may have lost power; check that, and run it again",
      true};
}

}  // namespace krepro
