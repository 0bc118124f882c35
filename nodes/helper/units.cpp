#include "nodes/helper/units.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/watchdog.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/reboot.h>

#include <array>

#include "base/interrupt.hpp"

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
  explicit Watchdog(std::chrono::seconds timeout) : timeout_(static_cast<int>(timeout.count())) {}

  void feed() {
    if (!device_) open_any();
    if (device_) ioctl(device_.get(), WDIOC_KEEPALIVE, 0);
  }

  /// Closed in any other way, it keeps counting.
  void hand_back() {
    if (device_) write_all(device_.get(), "V", "the watchdog");
  }

 private:
  void open_any() {
    // The hardware's driver may be a module that has yet to load.
    constexpr auto kTriesBeforeSoftdog = 20s / kGuardPause;
    if (++tries_ == kTriesBeforeSoftdog && find_program("modprobe"))
      run_command({{"modprobe", "softdog"}}, 20s);
    for (const char* name : {"/dev/watchdog0", "/dev/watchdog1"}) {
      if (!device_) device_ = Fd(open(name, O_WRONLY | O_CLOEXEC));
    }
    if (device_) ioctl(device_.get(), WDIOC_SETTIMEOUT, &timeout_);
  }

  int timeout_;
  int tries_ = 0;
  Fd device_;
};

bool can_start_programs() {
  try {
    return run_command({{"true"}}, 10s).succeeded();
  } catch (const std::system_error&) {
    return false;
  }
}

/// Nothing in it may stop the guard, not even a root that is read-only.
void ask_for_reboot() {
  for (const auto step : std::array<void (*)(), 2>{
           [] { write_file(deadline_note(), boot_argument(Root(), "krepro.trial")); },
           [] {
             run_command({{"systemctl", "reboot", "--no-block"}}, 20s);
           }}) {
    try {
      step();
    } catch (const std::system_error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
}

}  // namespace

void install_units() {
  write_file(kKeepPackages,
             "// While a krepro run holds this machine.\nAPT::NeverAutoRemove { \".*\"; };\n");
  for (const Unit& unit : kUnits) {
    write_file(unit.file(), fmt::format(fmt::runtime(unit.text), kHelperPath));
    fs::create_directories(unit.link().parent_path());
    if (!fs::is_symlink(unit.link())) fs::create_symlink(unit.file(), unit.link());
    sync_directory(unit.link().parent_path());
  }
}

void start_tending() { run_tool({"systemctl", "restart", "--no-block", kUnits[1].name}); }

void remove_units() {
  for (const Unit& unit : kUnits) {
    fs::remove(unit.link());
    fs::remove(unit.file());
  }
  fs::remove(kKeepPackages);
  fs::remove(kLeaseFile);
}

bool Lease::has_run_out() {
  std::error_code absent;
  const fs::file_time_type touched = fs::last_write_time(kLeaseFile, absent);
  if (!absent && std::exchange(touched_, touched) != touched) renewed_ = Clock::now();
  return Clock::now() - renewed_ > deadline_;
}

void guard_trial_boot() {
  const std::chrono::seconds deadline(
      parse_integer(boot_argument(Root(), "krepro.deadline")).value_or(600));
  mlockall(MCL_CURRENT);
  catch_interrupts();
  Watchdog watchdog(std::min<std::chrono::seconds>(deadline, 60s));
  Lease lease(deadline);
  Deadline force_at = Deadline::max();
  try {
    // A shutdown waits for this pause, and a boot competes with each program that is started.
    for (;; pause_for(kGuardPause)) {
      if (can_start_programs()) watchdog.feed();
      if (force_at == Deadline::max() && lease.has_run_out()) {
        force_at = after(std::min<std::chrono::seconds>(deadline, 3min));
        ask_for_reboot();
      }
      if (Clock::now() > force_at) reboot(RB_AUTOBOOT);
    }
  } catch (const Interrupted&) {
    watchdog.hand_back();  // to systemd, which has stopped everything else by now
  }
}

Words as_user(const Terms& terms, const Words& argv) {
  return Words{"runuser", "-u", terms.user, "--", "sh", "-c", R"(cd; setsid "$@"; exit)",
               "krepro"} +
         argv;
}

}  // namespace krepro
