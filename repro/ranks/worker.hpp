// The process that takes one rank's turn, as its supervisor sees it. A fresh one for each trial
// gets a fresh CUDA and NCCL, and can be killed wherever it hangs.
#pragma once

#include <filesystem>
#include <functional>
#include <set>

#include "../harness/pacing.hpp"
#include "../system/signals.hpp"
#include "ports.hpp"
#include "rank_context.hpp"

namespace repro {

class Worker {
 public:
  Worker(const RankConfig& rank_config, const std::function<void(RankContext&)>& test) {
    auto [ours, theirs] = Channel::pair();
    pid_ = fork_tied("krepro-worker");
    if (pid_ == 0) {
      ours = Channel();
      pipe_.become_writer();
      RankContext context(rank_config, theirs);
      attempt(context.trial(), [&] { test(context); });
      context.end();
    }
    pipe_.become_reader();
    channel_ = std::move(ours);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// One that is stuck in the kernel is left behind, to die when it wakes.
  ~Worker() {
    if (!exited_) kill(pid_, SIGKILL);
    const Deadline deadline = after(5s);
    while (channel_.receive(deadline)) {
    }
    while (!exited_ && waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < deadline) {
      std::this_thread::sleep_for(1ms);
    }
  }

  int channel_fd() const { return channel_.fd(); }
  int output_fd() const { return pipe_.fd(); }
  const RankStatus& last_word() const { return rank_status_; }

  /// Its stance, once it has reached a barrier, ended or died. Does not wait.
  std::optional<RankStatus> hear() {
    while (const std::optional<std::string> message = channel_.receive()) {
      rank_status_ = unpack<RankStatus>(*message);
      if (rank_status_.rank_state != RankState::working) return rank_status_;
    }
    if (channel_.is_open()) return std::nullopt;
    return describe_death();
  }

  /// Its stance, when it has run out of time.
  RankStatus describe_silence(const std::string& how_long) const {
    RankStatus rank_status = rank_status_;
    const bool stuck = is_stuck();
    rank_status.rank_state = stuck ? RankState::stuck : RankState::waiting;
    // Slow ballast is a limit of the set-up, not a fault of the kernel under test.
    rank_status.trial.outcome =
        rank_status.trial.stage == "pressure" ? Outcome::error : Outcome::hang;
    rank_status.trial.detail = "no progress at stage '" + rank_status.trial.stage + "' " +
                               how_long + (stuck ? "; it is stuck in the kernel, or stopped" : "");
    if (!stuck && rank_status.trial.outcome == Outcome::hang && is_still_sending(rdma_bytes_sent)) {
      rank_status.trial.outcome = Outcome::error;
      rank_status.trial.detail =
          "stage '" + rank_status.trial.stage + "' did not end " + how_long +
          ", but the RDMA ports were still sending; lower the size, raise the "
          "timeout, or stop other traffic";
    }
    return rank_status;
  }

  void release(const std::vector<std::string>& offers) const { channel_.send(pack(offers)); }

  /// Takes in what it has printed. Of a long output, the two ends are kept.
  void read_output() {
    tail_ += pipe_.take();
    const std::size_t moved = std::min(tail_.size(), kEnd - head_.size());
    head_.append(tail_, 0, moved);
    tail_.erase(0, moved);
    if (tail_.size() <= 2 * kEnd) return;
    left_out_ += tail_.size() - kEnd;
    tail_.erase(0, tail_.size() - kEnd);
  }

  std::string output() const {
    if (left_out_ == 0) return head_ + tail_;
    return head_ + "\n[" + std::to_string(left_out_) + " bytes are left out here]\n" + tail_;
  }

 private:
  static constexpr std::size_t kEnd = 256 * kKiB;

  RankStatus describe_death() {
    int status = 0;
    // Its files close before it can be reaped, and the driver may take long over the rest.
    for (const Deadline deadline = after(5s); !exited_ && Clock::now() < deadline;) {
      exited_ = waitpid(pid_, &status, WNOHANG) == pid_;
      if (!exited_) std::this_thread::sleep_for(1ms);
    }
    if (!exited_) return describe_silence("while it was dying");
    RankStatus rank_status = rank_status_;
    rank_status.rank_state = RankState::firsthand;
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const std::string how = describe_exit(status);
    rank_status.trial.outcome = is_crash(signal) ? Outcome::crash : Outcome::error;
    rank_status.trial.error = signal != 0 ? how : "";
    rank_status.trial.detail = "its process ended with " + how;
    return rank_status;
  }

  /// True if some thread stays in state D or T.
  bool is_stuck() const {
    const auto unwakeable = [&] {
      std::set<std::filesystem::path> threads;
      std::error_code gone;
      const std::string tasks = "/proc/" + std::to_string(pid_) + "/task";
      for (const std::filesystem::path& task : std::filesystem::directory_iterator(tasks, gone)) {
        const std::string state = ProcFile((task / "status").c_str()).word("State:");
        if (state == "D" || state == "T") threads.insert(task);
      }
      return threads;
    };
    auto threads = unwakeable();
    for (int look = 0; look < 3 && !threads.empty(); ++look) {
      std::this_thread::sleep_for(100ms);
      std::erase_if(threads,
                    [now = unwakeable()](const auto& each) { return !now.contains(each); });
    }
    return !threads.empty();
  }

  OutputPipe pipe_;
  pid_t pid_ = -1;
  bool exited_ = false;
  Channel channel_;
  RankStatus rank_status_{.trial = {.stage = "setup"}};
  std::string head_, tail_;
  std::size_t left_out_ = 0;
};

}  // namespace repro
