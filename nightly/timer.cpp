#include "nightly/timer.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

/// As systemd.syntax(7) has it, with no specifier or variable left to expand.
std::string unit_word(const std::string& word) {
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '%' || letter == '$') quoted += letter;
    const auto byte = static_cast<unsigned char>(letter);
    quoted += byte < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\x{:02x}", byte)
                                                            : std::string(1, letter);
  }
  return quoted + '"';
}

void run_as_root(const std::string& script, const std::vector<std::string>& arguments) {
  if (!fs::is_directory("/run/systemd/system"))
    throw Error("this machine does not run systemd", "Have cron run: krepro nightly run --yes");
  Command command{
      {"sh", "-ec", "exec >&2; umask 022; cd /etc/systemd/system; " + script, "krepro"}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  if (geteuid() != 0)
    command.argv.insert(command.argv.begin(), {"sudo", isatty(STDIN_FILENO) != 0 ? "--" : "-S"});
  const ExitStatus status = run_in_foreground(command);
  if (!status.succeeded())
    throw Error("changing the timer gave " + status.describe(), "See the message above");
}

}  // namespace

std::string render_service(const std::string& user, const std::vector<std::string>& argv) {
  std::vector<std::string> words;
  std::ranges::transform(argv, std::back_inserter(words), unit_word);
  // KillMode, since the workloads that `after` restarts must outlive it.
  return fmt::format(R"([Unit]
Description=krepro: tonight's tests
Wants=network-online.target
After=network-online.target

[Service]
User={}
WorkingDirectory=~
ExecStart={}
LimitMEMLOCK=infinity
KillMode=process
SuccessExitStatus=1 3
)",
                     user, fmt::join(words, " "));
}

/// Not Persistent, since a night that was missed must not reboot the nodes by day.
std::string render_timer(const Window& window) {
  return fmt::format(R"([Unit]
Description=krepro: test from {0} to {1}

[Timer]
OnCalendar=*-*-* {0}
AccuracySec=1s

[Install]
WantedBy=timers.target
)",
                     time_of_day(window.opens_s), time_of_day(window.closes_s));
}

void install_timer(const Window& window, const std::vector<std::string>& argv) {
  const passwd* user = getpwuid(getuid());
  run_as_root(R"(printf %s "$1" >krepro-nightly.service; printf %s "$2" >krepro-nightly.timer
                 systemctl daemon-reload; systemctl enable --quiet krepro-nightly.timer
                 systemctl restart krepro-nightly.timer; sync)",
              {render_service(user != nullptr ? user->pw_name : std::to_string(getuid()), argv),
               render_timer(window)});
}

void remove_timer() {
  if (!fs::exists(kTimerFile)) return;
  run_as_root(R"(systemctl disable --quiet --now krepro-nightly.timer
                 rm -f krepro-nightly.timer krepro-nightly.service; systemctl daemon-reload)",
              {});
}

}  // namespace krepro
