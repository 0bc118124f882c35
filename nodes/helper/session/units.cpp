#include "nodes/helper/session/units.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/watchdog.h>
#include <sys/ioctl.h>

#include <array>

#include "base/interrupt.hpp"
#include "nodes/helper/system/reboot.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

struct Unit {
  const char* name;
  const char* wanted_by;
  const char* text;

  fs::path file() const { return fs::path("/etc/systemd/system") / name; }
  fs::path link() const { return fmt::format("/etc/systemd/system/{}.wants/{}", wanted_by, name); }
};

constexpr std::array<Unit, 2> kUnits{{{"krepro-guard.service", "sysinit.target", R"([Unit]
Description=krepro: leave a trial boot that has lost its controller
ConditionKernelCommandLine=krepro.trial
DefaultDependencies=no
IgnoreOnIsolate=yes

[Service]
ExecStart={} guard
Restart=on-failure
OOMScoreAdjust=-1000
Nice=-20
)"},
                                      {"krepro-tend.service", "multi-user.target", R"([Unit]
Description=krepro: carry a run on after a boot, or put the machine back
After=network.target

[Service]
ExecStart={} tend
Restart=on-failure
RestartSec=60
KillMode=process
)"}}};

const fs::path kKeepPackages = "/etc/apt/apt.conf.d/99krepro";

constexpr std::chrono::seconds kGuardPause = 4s;

/// The hardware's if it is free, and otherwise the kernel's own, which still covers user space.
class Watchdog {
 public:
  Watchdog(const Machine& machine, std::chrono::seconds timeout)
      : machine_(machine), timeout_(static_cast<int>(timeout.count())) {}

  void feed() {
    if (!device_) open_any();
    if (device_) ioctl(device_.get(), WDIOC_KEEPALIVE, 0);
  }

  /// Closed in any other way, it keeps counting.
  void hand_back() {
    if (device_) write_all(device_.get(), "V", "the watchdog");
  }

 private:
  void load(const char* module) const {
    if (machine_.system().has_program("modprobe"))
      machine_.system().run({{"modprobe", module}}, 20s);
  }

  void open_any() {
    // The hardware's driver may be a module that has yet to load.
    constexpr auto kTriesBeforeSoftdog = 20s / kGuardPause;
    // By name, which a blacklist does not stop. Without it, a Spark's firmware resets the node.
    if (++tries_ == 1 && !fs::exists(machine_ / "/dev/watchdog0")) load("sbsa_gwdt");
    if (tries_ == kTriesBeforeSoftdog) load("softdog");
    for (const char* name : {"/dev/watchdog0", "/dev/watchdog1"}) {
      if (!device_) device_ = Fd(open((machine_ / name).c_str(), O_WRONLY | O_CLOEXEC));
    }
    if (device_) ioctl(device_.get(), WDIOC_SETTIMEOUT, &timeout_);
  }

  const Machine& machine_;
  int timeout_;
  int tries_ = 0;
  Fd device_;
};

bool can_start_programs(const Machine& machine) {
  try {
    return machine.system().run({{"true"}}, 10s).succeeded();
  } catch (const std::system_error&) {
    return false;
  }
}

/// Nothing in it may stop the guard, not even a root that is read-only.
void ask_for_reboot(const Machine& machine) {
  for (const auto& step : std::array<std::function<void()>, 2>{
           [&] { machine.write(deadline_note(machine), machine.boot_argument("krepro.trial")); },
           [&] {
             machine.system().run({{"systemctl", "reboot", "--no-block"}}, 20s);
           }}) {
    try {
      step();
    } catch (const std::system_error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
}

}  // namespace

void install_units(const Machine& machine) {
  for (const Unit& unit : {kUnits[1], kUnits[0]}) {  // krepro-tend can take the rest away again
    machine.write(machine / unit.file(), fmt::format(fmt::runtime(unit.text), kHelperPath));
    fs::create_directories(machine / unit.link().parent_path());
    if (!fs::is_symlink(machine / unit.link()))
      fs::create_symlink(unit.file(), machine / unit.link());
    machine.sync_folder(machine / unit.link().parent_path());
  }
  machine.write(machine / kKeepPackages,
                "// While a krepro run holds this machine.\nAPT::NeverAutoRemove { \".*\"; };\n"
                "APT::Periodic::Enable \"0\";\n");
}

void start_tending(const Machine& machine) {
  machine.run_tool({"systemctl", "restart", "--no-block", kUnits[1].name});
}

void remove_units(const Machine& machine) {
  machine.remove(machine / kKeepPackages);
  machine.remove(machine / kLeaseFile);
  for (const Unit& unit : kUnits) {
    machine.remove(machine / unit.link());
    machine.remove(machine / unit.file());
  }
}

bool Lease::has_run_out() {
  std::error_code absent;
  const fs::file_time_type touched = fs::last_write_time(machine_ / kLeaseFile, absent);
  if (!absent && std::exchange(touched_, touched) != touched) renewed_ = machine_.system().now();
  return machine_.system().now() - renewed_ > deadline_;
}

void guard_trial_boot(const Machine& machine) {
  const std::chrono::seconds deadline(
      parse_integer(machine.boot_argument("krepro.deadline")).value_or(600));
  Watchdog watchdog(machine, std::min<std::chrono::seconds>(deadline, 60s));
  Lease lease(machine, deadline);
  Deadline force_at = Deadline::max();
  Deadline give_up_at{};  // on an update that holds the reboot back
  try {
    // A shutdown waits for this pause, and a boot competes with each program that is started.
    for (;; machine.system().pause(kGuardPause)) {
      if (can_start_programs(machine)) watchdog.feed();
      if (!lease.has_run_out()) {
        give_up_at = machine.system().now() + kLongestUpdate;
      } else if (force_at == Deadline::max() &&
                 (machine.system().now() > give_up_at || !find_update_under_way(machine))) {
        force_at = machine.system().now() + std::min<std::chrono::seconds>(deadline, 3min);
        ask_for_reboot(machine);
      }
      if (machine.system().now() > force_at) machine.force_reboot();
    }
  } catch (const Interrupted&) {
    watchdog.hand_back();  // to systemd, which has stopped everything else by now
  }
}

Words as_user(const SessionConfig& terms, const Words& argv) {
  return Words{"runuser", "-u", terms.user, "--", "sh", "-c", R"(cd; setsid "$@"; exit)",
               "krepro"} +
         argv;
}

}  // namespace krepro
