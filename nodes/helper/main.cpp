// krepro-helper: the only part of krepro that runs as root.
//
//   krepro-helper                 answers requests from stdin; sudo allows the user only this
//   krepro-helper guard | tend    the two units of a session
//   krepro-helper install USER | remove
#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "nodes/helper/operations.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/units.hpp"

namespace krepro {
namespace {

const fs::path kSudoers = "/etc/sudoers.d/zz-krepro";

void install(const Machine& machine, const std::string& user) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@";
  if (user.empty() || user.find_first_not_of(kPlain) != std::string::npos)
    throw Error("sudoers cannot name the user " + user, "Use another account");
  machine.copy("/proc/self/exe", kHelperPath);
  fs::permissions(kHelperPath, fs::perms(0755));
  const std::string rule = '"' + user + "\" ALL=(root) NOPASSWD: " + kHelperPath + " \"\"\n";
  std::string rules = read_if_there(kSudoers);
  if (!contains(rules, rule)) rules += rule;
  // sudo skips a name with a dot, so a file that is wrong never takes effect.
  const fs::path draft = kSudoers.string() + ".new";
  machine.write(draft, rules);
  fs::permissions(draft, fs::perms(0440));
  machine.run_tool({"visudo", "--check", "--file", draft});
  fs::rename(draft, kSudoers);
  machine.sync();
}

void uninstall(const Machine& machine) {
  if (Session::load(machine)) throw Error("a run holds this node", "Run krepro restore first");
  machine.remove(kSudoers);
  const fs::path state = fs::path(kSessionFolder).parent_path();
  const bool keeps_undo = !read_undo(machine).empty();
  for (const fs::path& each : list_directory(state)) {
    if (!keeps_undo || each != kHoldsUndoFile) machine.remove(each);
  }
  if (keeps_undo) {
    std::cerr << "krepro's changes to this machine's holds stay, and so does their record, "
              << kHoldsUndoFile << ". To take them back: krepro setup, then krepro hold --undo\n";
  } else {
    fs::remove(state);
  }
  machine.remove(kHelperPath);
  std::error_code not_empty;
  fs::remove(fs::path(kHelperPath).parent_path(), not_empty);
}

void serve(const Machine& machine) {
  // A dropped connection must not stop dpkg half way. Ignoring them would pass to its scripts.
  for (const int signal : {SIGHUP, SIGPIPE, SIGINT}) std::signal(signal, [](int) {});
  setsid();
  for (std::string line; std::getline(std::cin, line);) {
    HelperReply reply;
    try {
      reply = answer(machine, parse_helper_request(line));
    } catch (const std::exception& error) {
      reply = HelperError{error.what()};
    }
    std::cout << '\n' << to_line(reply) << std::flush;
  }
}

void dispatch(const Words& words) {
  umask(022);
  const Machine machine(Root(), System::real());
  if (words.empty()) return serve(machine);
  if (words == Words{"guard"}) {
    mlockall(MCL_CURRENT);
    catch_interrupts();
    return guard_trial_boot(machine);
  }
  if (words == Words{"tend"}) return tend(machine);
  if (words == Words{"remove"}) return uninstall(machine);
  if (words.size() == 2 && words[0] == "install") return install(machine, words[1]);
  throw Error("krepro runs this program for you", "See krepro setup --help");
}

}  // namespace
}  // namespace krepro

int main(int argc, char** argv) {
  try {
    krepro::dispatch({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "krepro-helper: " << error.what() << '\n';
    return 1;
  }
}
