// Memory pressure as a controlled input: ballast in a child process, confirmed for each trial.
#pragma once

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "ballast.hpp"

namespace repro {

struct PressureState {
  Reached reached = Reached::nothing;
  std::int64_t ballast_bytes = 0;
  std::int64_t floor_bytes = 0;
  std::int64_t free_bytes = 0;
};

class Pressure {
 public:
  /// Forks, so construct it before any thread, CUDA or verbs call. Nothing is filled until apply().
  explicit Pressure(double floor_percent)
      : start_(Memory::now()),
        floor_(static_cast<std::int64_t>(static_cast<double>(start_.total) * floor_percent / 100)) {
    std::array<int, 2> ends{};
    const pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0 ||
        (child_ = fork()) < 0) {
      throw std::system_error(errno, std::generic_category(), "starting the ballast");
    }
    close(ends[child_ == 0 ? 0 : 1]);
    if (child_ == 0) serve(ends[1], parent);
    socket_ = ends[0];
  }
  Pressure(const Pressure&) = delete;
  Pressure& operator=(const Pressure&) = delete;
  ~Pressure() {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
    close(socket_);
  }

  /// Brings memory to the target, leaving `room` above the floor for the trial's own buffers.
  /// Calls `before_filling` first, unless memory is there already.
  PressureState apply(std::size_t room, const auto& before_filling) {
    const std::int64_t target = floor_ + static_cast<std::int64_t>(room);
    Memory memory = Memory::now();
    if (!last_.level.holds(memory, target)) {
      before_filling();
      if (send(socket_, &target, sizeof target, MSG_NOSIGNAL) < 0 ||
          recv(socket_, &last_, sizeof last_, 0) != sizeof last_) {
        last_ = {};
      }
      if (last_.level.reached == Reached::cma && !draw_from_cma(target)) last_.level = {};
      memory = Memory::now();
    }
    return {last_.level.reached, last_.ballast_bytes, floor_, memory.free};
  }

  /// The pages that the last batch freed would otherwise be the first ones handed out.
  void begin_batch() { last_ = {}; }

  /// Why a trial that passed after apply() gave `state` is no evidence; empty if it is.
  std::string doubt(const PressureState& state) const {
    char ignored = 0;
    if (recv(socket_, &ignored, 1, MSG_DONTWAIT) == 0) return "the ballast process died";
    if (state.reached == Reached::nothing) {
      return "the ballast reached neither CMA nor the floor; is there a cgroup memory limit?";
    }
    if (state.reached == Reached::floor && start_.cma_free > start_.cma_total) {
      return "KHO is on, and the floor came before its scratch memory; lower the floor";
    }
    return {};
  }

 private:
  struct Answer {
    Level level;
    std::int64_t ballast_bytes = 0;
  };

  [[noreturn]] static void serve(int socket, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    prctl(PR_SET_NAME, "krepro-ballast");
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    Ballast ballast;
    for (std::int64_t floor = 0; recv(socket, &floor, sizeof floor, 0) == sizeof floor;) {
      Answer answer;
      try {
        answer.level = ballast.adjust(floor);
      } catch (const std::exception&) {
        answer.level = {};
      }
      answer.ballast_bytes = ballast.bytes();
      send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  /// Each CPU caches small pages that predate the ballast, and a buffer made of those would pass.
  /// Use them up, until CmaFree is seen to fall for this very thread.
  bool draw_from_cma(std::int64_t floor) {
    constexpr std::int64_t kPiece = 256 * kKiB;
    constexpr int kMostPieces = 1024;
    Memory memory = Memory::now();
    for (int i = 0; i < kMostPieces && memory.free - kPiece > floor; ++i) {
      const std::span<char> piece = primers_.emplace_back(kPiece, MAP_PRIVATE).bytes();
      madvise(piece.data(), piece.size(), MADV_NOHUGEPAGE);
      fill_lazily(piece, page_size());
      const Memory before = std::exchange(memory, Memory::now());
      if (memory.cma_free < before.cma_free) return true;
    }
    return false;
  }

  Memory start_;
  std::int64_t floor_;
  pid_t child_ = -1;
  int socket_ = -1;
  std::deque<Mapping> primers_;
  Answer last_;
};

}  // namespace repro
