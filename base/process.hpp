// Child processes that cannot outlive their owner. Every wait has a deadline and heeds Ctrl-C.
#pragma once

#include <sys/types.h>

#include <boost/describe/class.hpp>
#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "base/files.hpp"

namespace krepro {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline Deadline after(Clock::duration time) { return Clock::now() + time; }

struct Command {
  std::vector<std::string> argv;                     ///< argv[0] is looked up on PATH
  std::map<std::string, std::string> environment{};  ///< added to ours
  std::optional<uid_t> user{};                       ///< to run as, with the same group id
  std::vector<int> inherited{};  ///< descriptors that it gets, under the same numbers
};

struct ExitStatus {
  std::optional<int> code;
  std::optional<int> signal;

  bool succeeded() const { return code == 0; }
  std::string describe() const;
};
BOOST_DESCRIBE_STRUCT(ExitStatus, (), (code, signal))

/// Runs in a process group of its own, which is killed when this is destroyed. The child is also
/// killed if the *thread* that started it ends, which covers SIGKILL.
class Child {
 public:
  /// Throws std::system_error if the program cannot be started.
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }

  /// Sends `data` to its stdin. A child that has gone shows in the next read, not here.
  void send(std::string_view data);
  void close_input();

  /// Waits until all that was sent has been taken. False at the deadline, or once it has exited.
  bool flush(Deadline deadline);

  /// The next whole line of stdout; nothing at the deadline, or once the child has exited.
  std::optional<std::string> read_line(Deadline deadline);

  /// Nothing if it is still running at the deadline.
  std::optional<ExitStatus> wait(Deadline deadline);

  /// The stdout that read_line has not returned, and the end of stderr.
  const std::string& output() const { return output_; }
  const std::string& errors() const { return errors_; }
  std::string take_output() { return std::exchange(output_, {}); }

 private:
  /// Waits for something to happen and handles it. False at the deadline.
  bool pump(Deadline deadline);
  void drain();

  pid_t pid_ = -1;
  Fd pidfd_, input_, output_pipe_, error_pipe_;
  std::string unsent_, output_, errors_;
  std::optional<ExitStatus> exit_;
};

struct Finished {
  std::optional<ExitStatus> status;  ///< none if it was killed at the deadline
  std::string output;
  std::string errors;

  bool succeeded() const { return status && status->succeeded(); }
  /// How it ended, with its last words.
  std::string describe() const;
};
BOOST_DESCRIBE_STRUCT(Finished, (), (status, output, errors))

/// Runs `command` with no input.
Finished run_command(const Command& command, Clock::duration limit);

/// With our own terminal and streams, and no deadline: for a program that asks the user something.
ExitStatus run_in_foreground(const Command& command);

/// Looks on PATH, then in the sbin folders that a user's PATH may lack.
std::optional<fs::path> find_program(const std::string& name);

/// As the user's shell finds this very program: by name if it is the one on PATH.
std::string own_name();

}  // namespace krepro
