#include <fmt/format.h>

#include <iostream>

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "cli/drive.hpp"
#include "cli/nodes_named.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/ssh/fleet.hpp"
#include "reports/nodes/holds_report.hpp"
#include "reports/nodes/next_steps.hpp"
#include "reports/render/json_report.hpp"

namespace krepro {
namespace {

/// Whatever runs as the user could change their copy, so root checks and runs a copy of its own.
constexpr const char* kCheckThenRun = R"sh(set -e
folder=$(mktemp -d /var/lib/krepro-setup.XXXXXX); trap 'rm -rf "$folder"' EXIT
install -m 700 "$1" "$folder/helper"
[ "$(sha256sum <"$folder/helper")" = "$2  -" ] ||
  { echo "$1 is not the program that krepro copied. Delete its folder, and try again." >&2; exit 1; }
shift 2; "$folder/helper" "$@")sh";

/// Its path there, and its hash. A node of another architecture has only its own to go by.
std::vector<std::string> helper_on(const Host& host) {
  const fs::path helper = host.put_programs(node_programs()) / "krepro-helper";
  if (host.facts().architecture == guest_architecture().name)
    return {helper, sha256_of_file(node_programs() / "krepro-helper")};
  return {helper,
          last_line(host.run("echo; sha256sum <" + shell_line({helper}), "hashing the helper"))
              .substr(0, 64)};
}

/// While there is still a helper to do it. Without an answer the holds stay, with their record.
void offer_to_undo_holds(Fleet& fleet) {
  if (isatty(STDIN_FILENO) == 0) return;
  for (;;) {
    HoldOutcome undo;
    try {
      undo = plan_holds(fleet, HoldAction::undo);
      if (!undo.refused.empty() || !undo.changes_anything()) return;
      std::cerr << "krepro has changed these nodes' holds. It can first undo that:\n"
                << render_hold_plan(undo);
      confirm(false);
    } catch (const Error& declined) {
      std::cerr << "The holds stay as they are (" << printable(declined.what()) << ")\n";
      return;
    }
    apply_holds(fleet, undo);
    if (!undo.applied) throw Error::relayed(undo.refused);
  }
}

}  // namespace

ExitCode SetupCommand::execute(bool json) const {
  Fleet fleet(find_nodes(names));
  fleet.connect();
  if (!remove) {
    std::cerr << "This installs " << kHelperPath
              << " on each node, and lets you run it as root with no password.\n"
              << "It sets boot arguments and installs packages, which is as good as root. To undo: "
                 "krepro setup --remove\n";
    confirm(yes);
  } else if (!yes) {
    offer_to_undo_holds(fleet);
  }
  for (const Host& host : fleet.hosts()) {
    // sudo itself reads the password, from the terminal or else from stdin. We never see it.
    std::vector<std::string> words = {"sudo", "-p", "[sudo] password for %p on %h: "};
    if (isatty(STDIN_FILENO) == 0) words.emplace_back("-S");
    words.insert(words.end(), {"sh", "-c", kCheckThenRun, "krepro"});
    std::ranges::copy(helper_on(host), std::back_inserter(words));
    words.emplace_back(remove ? "remove" : "install");
    if (!remove) words.push_back(host.facts().user);
    const ExitStatus status =
        run_in_foreground(host.login().interactive_command(shell_line(words) + " >&2"));
    if (!status.succeeded())
      throw Error("sudo gave " + status.describe(), "See its message above").at(host.name());
    if (remove) {
      host.run("rm -rf .cache/krepro/copies && { rmdir .cache/krepro 2>/dev/null || true; }",
               "removing krepro's programs");
    } else {
      host.ask(LookRequest{});
    }
    std::cerr << printable(host.name()) << (remove ? ": the helper is gone.\n" : ": ready.\n");
  }
  std::cout << (json     ? render_json({{"helper", remove ? "removed" : "installed"}})
                : remove ? ""
                         : next_after_setup(fleet.settings()));
  return ExitCode::pass;
}

}  // namespace krepro
