// Another program, run so that nothing that it starts can outlive it or us.
//
// A process group is not enough: torchrun, for one, puts its workers in sessions of their own. So
// a guard stands between, adopts every orphan, and kills them all when either side ends.
#pragma once

#include <sys/wait.h>

#include <filesystem>

#include "channel.hpp"
#include "counters.hpp"

namespace repro {

/// The last line that is not blank, cut to a length that suits a message.
inline std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return std::string(text.substr(text.find_last_of("\r\n") + 1).substr(0, 300));
}

class Program {
 public:
  /// Call it while this process has one thread. A program that cannot start exits 127.
  explicit Program(std::vector<std::string> argv) {
    auto [ours, theirs] = Channel::pair();
    std::fflush(nullptr);
    if (checked(fork(), "fork") == 0) {
      ours = Channel();
      pipe_.become_writer();
      guard(std::move(argv), theirs);
    }
    pipe_.become_reader();
    lifeline_ = std::move(ours);
  }

  /// What it has printed since the last call, once there is some, it has ended, or time is up.
  std::string read(Deadline deadline = Deadline::max()) {
    wait_readable({pipe_.fd(), lifeline_.fd()}, deadline);
    if (const std::optional<std::string> message = lifeline_.receive()) {
      status_ = unpack<int>(*message);
    } else if (!status_ && !lifeline_.is_open()) {
      throw std::runtime_error("something killed the process that was guarding the command");
    }
    return pipe_.take();
  }

  std::string read_to_end() {
    std::string text;
    while (!status_) text += read();
    return text;
  }

  /// As waitpid gives it. Once it is there, read() has returned all of the output.
  std::optional<int> status() const { return status_; }

 private:
  [[noreturn]] static void guard(std::vector<std::string> argv, Channel& lifeline) {
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "krepro-guard");
    const pid_t child = fork();
    if (child == 0) {
      setsid();  // so that its own `kill 0` spares the guard
      std::vector<char*> words(argv.size() + 1);
      std::ranges::transform(argv, words.begin(), [](std::string& word) { return word.data(); });
      execvp(words[0], words.data());
      std::perror(words[0]);
      _exit(127);
    }
    while (child > 0 && lifeline.is_open()) {
      int status = 0;
      const pid_t ended = waitpid(-1, &status, WNOHANG);
      if (ended == child) {
        lifeline.send(pack(status));
        break;
      }
      if (ended <= 0) lifeline.receive(after(20ms));
    }
    do kill_children();
    while (wait(nullptr) > 0);
    _exit(0);
  }

  static void kill_children() {
    std::error_code ignored;
    for (const std::filesystem::path& entry :
         std::filesystem::directory_iterator("/proc", ignored)) {
      const pid_t pid = std::atoi(entry.filename().c_str());
      if (pid > 0 && ProcFile((entry / "status").c_str()).number("PPid:") == getpid()) {
        kill(pid, SIGKILL);
      }
    }
  }

  OutputPipe pipe_;
  Channel lifeline_;
  std::optional<int> status_;
};

}  // namespace repro
