#include "nodes/qemu/console.hpp"

namespace krepro {
namespace {

/// From `marker` to the end of its line.
std::optional<std::string> line_from(const std::string& console, std::string_view marker) {
  const std::size_t start = console.find(marker);
  if (start == std::string::npos) return std::nullopt;
  return console.substr(start, console.find_first_of("\r\n", start) - start);
}

}  // namespace

NodeFault explain_guest(const GuestRemains& remains) {
  constexpr std::string_view kInitError = "krepro-guest: error: ";
  const std::string& console = remains.console;
  if (const auto line = line_from(console, kInitError)) {
    return {FaultKind::lab_error, line->substr(kInitError.size())};
  }
  // An initramfs that does not fit, or a guest with no memory left, panics any kernel.
  for (const char* marker : {"Initramfs unpacking failed", "System is deadlocked on memory"}) {
    if (const auto line = line_from(console, marker)) {
      return {FaultKind::lab_error, *line + "; give the guest more memory"};
    }
  }
  // The kernel is sound, but is not built to run the lab's initramfs.
  for (const char* marker : {"No working init found", "VFS: Unable to mount root fs"}) {
    if (const auto line = line_from(console, marker)) {
      return {FaultKind::lab_error,
              *line + "; a guest kernel needs the options of lab/config/common.config"};
    }
  }
  if (const auto line = line_from(console, "Kernel panic")) return {FaultKind::panic, *line};

  // QEMU exits 0 on SIGTERM, and keeps running after an error of KVM's.
  if ((remains.qemu_exit && !remains.qemu_exit->succeeded()) ||
      contains(remains.qemu_errors, "terminating on signal") ||
      contains(remains.qemu_errors, "KVM internal error") ||
      contains(remains.qemu_errors, "KVM: entry failed")) {
    return {FaultKind::lab_error,
            "QEMU stopped with " + Finished{remains.qemu_exit, {}, remains.qemu_errors}.describe()};
  }
  const std::string last = last_line(console);
  const std::string words = last.empty() ? "its console is empty" : "its console ends: " + last;
  if (remains.qemu_exit) return {FaultKind::reset, "the guest reset with no panic; " + words};
  return {FaultKind::hang, "the guest was silent until its deadline; " + words};
}

}  // namespace krepro
