// The one file that includes Boost.Process. It only launches: before Boost 1.86, terminate() does
// not reap and the destructor blocks on a child that is stuck in the kernel.
#include "base/launch.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/optional.hpp>  // this and type_traits: Process 1.81 uses them without including them
#include <csignal>
#include <mutex>

// clang-format off
#include <boost/type_traits.hpp>
#include <boost/process/v2/process.hpp>
// clang-format on

#include "base/error.hpp"

namespace krepro {
namespace {

namespace bp = boost::process::v2;

/// Its hooks run between fork and exec, where only system calls are safe.
struct Containment {
  StandardStreams streams;
  std::optional<uid_t> user;
  const std::vector<int>& inherited;
  pid_t parent = getpid();

  bp::error_code on_exec_setup(bp::posix::default_launcher&, const fs::path&,
                               const char* const*&) const {
    for (const int fd : inherited) fcntl(fd, F_SETFD, 0);
    const bool ready =
        setpgid(0, 0) == 0 && dup2(streams.input, STDIN_FILENO) >= 0 &&
        dup2(streams.output, STDOUT_FILENO) >= 0 && dup2(streams.errors, STDERR_FILENO) >= 0 &&
        (!user || (setgroups(0, nullptr) == 0 && setgid(*user) == 0 && setuid(*user) == 0)) &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;  // last, since changing user clears it
    if (getppid() != parent) _exit(EXIT_FAILURE);
    return ready ? bp::error_code() : bp::error_code(errno, bp::system_category());
  }

  /// Boost would call exit(), which flushes our buffers a second time.
  static void on_exec_error(bp::posix::default_launcher&, const fs::path&, const char* const*&,
                            const bp::error_code&) {
    _exit(EXIT_FAILURE);
  }
};

std::vector<std::string> merged_environment(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!added.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : added) entries.emplace_back(name).append("=").append(value);
  return entries;
}

}  // namespace

pid_t launch(const Command& command, StandardStreams streams) {
  const std::string& name = command.argv.at(0);
  const std::optional<fs::path> program = find_program(name);
  if (!program) throw_errno(name, ENOENT);
  const std::vector<std::string> arguments(command.argv.begin() + 1, command.argv.end());
  const std::vector<std::string> environment = merged_environment(command.environment);
  std::vector<const char*> pointers(environment.size() + 1);
  std::ranges::transform(environment, pointers.begin(), &std::string::c_str);

  // The launcher's own pipe is briefly inheritable, so launches must not overlap.
  static std::mutex launching;
  const std::lock_guard lock(launching);
  boost::asio::io_context context;
  bp::posix::default_launcher launcher;
  launcher.env = pointers.data();
  std::ranges::copy(command.inherited, std::back_inserter(launcher.fd_whitelist));
  bp::error_code error;
  launcher(context.get_executor(), error, *program, arguments,
           Containment{streams, command.user, command.inherited})
      .detach();
  if (!error) return launcher.pid;
  if (launcher.pid > 0) waitpid(launcher.pid, nullptr, 0);
  throw_errno(name, error.value());
}

}  // namespace krepro
