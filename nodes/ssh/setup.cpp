#include "nodes/ssh/setup.hpp"

#include <unistd.h>

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "nodes/cluster/architecture.hpp"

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
std::vector<std::string> helper_on(const Host& host, const fs::path& programs) {
  const fs::path helper = host.put_programs(programs) / "krepro-helper";
  if (host.facts().architecture == guest_architecture().name)
    return {helper, sha256_of_file(programs / "krepro-helper")};
  return {helper,
          last_line(host.run("echo; sha256sum <" + shell_line({helper}), "hashing the helper"))
              .substr(0, 64)};
}

}  // namespace

void set_up_helper(const Host& host, const fs::path& programs, bool remove) {
  // sudo itself reads the password, from the terminal or else from stdin. We never see it.
  std::vector<std::string> words = {"sudo", "-p", "[sudo] password for %p on %h: "};
  if (isatty(STDIN_FILENO) == 0) words.emplace_back("-S");
  words.insert(words.end(), {"sh", "-c", kCheckThenRun, "krepro"});
  std::ranges::copy(helper_on(host, programs), std::back_inserter(words));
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
}

}  // namespace krepro
