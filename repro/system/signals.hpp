// What a process's death by a signal says. krepro's agent goes by this too.
#pragma once

#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <string>

namespace repro {

/// Any other signal was sent by someone, the OOM killer included, and accuses no kernel.
inline bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP;
}

inline std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

/// `status` is waitpid's.
inline std::string describe_exit(int status) {
  return WIFSIGNALED(status) ? signal_name(WTERMSIG(status))
                             : "exit code " + std::to_string(WEXITSTATUS(status));
}

}  // namespace repro
