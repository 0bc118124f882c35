#include "agent/supervisor.hpp"

#include <fmt/format.h>

#include <csignal>

namespace krepro {
namespace {

Command reproducer_command(const TestSpec& spec, const TestHost& host) {
  Command command{spec.arguments(), {}, host.user};
  command.argv.insert(command.argv.begin(), {host.reproducer, "--steps"});
  return command;
}

/// Any other signal was sent by someone, the OOM killer included, and accuses no kernel.
bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP;
}

class Supervisor {
 public:
  Supervisor(const TestSpec& spec, const TestHost& host, KernelLog& log,
             const std::function<void(const Reply&)>& send)
      : spec_(spec), host_(host), log_(log), send_(send), child_(reproducer_command(spec, host)) {}

  /// Returns what cut the reproducer short, if anything did.
  std::optional<TrialEnded> run() {
    while (const auto line = child_.read_line(after(spec_.timeout_s))) {
      if (line->starts_with("{\"event\"")) handle(parse_reproducer_event(*line));
    }
    const std::optional<ExitStatus> status = child_.wait(Clock::now());
    if (status && status->code && batches_ended_ == cases_.size()) return std::nullopt;
    return finish(status ? describe_exit(*status) : describe_hang());
  }

 private:
  void handle(ReproducerEvent event) {
    switch (event.event) {
      case EventKind::stage:
        stage_ = event.stage;
        return;
      case EventKind::begin:
        begin_batch(event.batch, event.runs);
        break;
      case EventKind::trial:
        send_(finish(std::move(event.trial)));
        break;
      case EventKind::end:
        end_batch();
        break;
    }
    trial_began_ = time_since_boot();
    child_.send("\n");
  }

  Snapshot snapshot() const { return host_.as_tests_see(take_snapshot(host_.root)); }

  void begin_batch(const std::string& name, bool runs) {
    if (batches_ended_ >= cases_.size() || cases_[batches_ended_].batch_name() != name) {
      throw std::runtime_error("the reproducer ran '" + name + "', which was not asked for next");
    }
    before_ = runs ? std::optional(snapshot()) : std::nullopt;
    batch_has_failed_ = false;
    send_(BatchBegan{before_, log_.poll()});
  }

  TrialEnded finish(Trial trial) {
    trial.began_us = trial_began_;
    trial.ended_us = time_since_boot();
    trial.kernel_log = log_.poll();
    TrialEnded ended{std::move(trial), std::nullopt};
    if (is_failure(ended.trial.outcome) && !std::exchange(batch_has_failed_, true)) {
      ended.snapshot = snapshot();
    }
    return ended;
  }

  void end_batch() {
    BatchEnded ended;
    if (before_) ended.snapshot = snapshot();
    if (before_ && before_->tracker.value && ended.snapshot->tracker.value) {
      ended.leaked =
          regions_left_behind(*before_->tracker.value, *ended.snapshot->tracker.value, threads());
    }
    ++batches_ended_;
    stage_ = "setup";
    send_(std::move(ended));
  }

  std::set<std::uint32_t> threads() const {
    std::set<std::uint32_t> ids;
    for (const fs::path& task :
         list_directory(host_.root / fmt::format("/proc/{}/task", child_.pid()))) {
      ids.insert(static_cast<std::uint32_t>(expect_integer(task.filename().string())));
    }
    return ids;
  }

  Trial describe_hang() const {
    // Slow ballast is a limit of the set-up, not a fault of the kernel under test.
    return {.outcome = stage_ == "pressure" ? Outcome::error : Outcome::hang,
            .stage = stage_,
            .detail = fmt::format("no progress at stage '{}' for {} s, the test's timeout", stage_,
                                  spec_.timeout_s.count())};
  }

  Trial describe_exit(const ExitStatus& status) const {
    const bool crashed = status.signal && is_crash(*status.signal);
    return {
        .outcome = crashed ? Outcome::crash : Outcome::error,
        .stage = stage_,
        .error = status.signal ? status.describe() : "",
        .detail = "the reproducer ended with " + Finished{status, {}, child_.errors()}.describe()};
  }

  const TestSpec& spec_;
  const TestHost& host_;
  KernelLog& log_;
  const std::function<void(const Reply&)>& send_;
  std::vector<Case> cases_ = spec_.cases();
  std::chrono::microseconds trial_began_ = time_since_boot();
  Child child_;
  std::size_t batches_ended_ = 0;
  std::string stage_ = "setup";
  bool batch_has_failed_ = false;
  std::optional<Snapshot> before_;
};

}  // namespace

TestEnded supervise_test(const TestSpec& spec, const TestHost& host, KernelLog& log,
                         const std::function<void(const Reply&)>& send) {
  TestEnded ended;
  ended.cut_short = Supervisor(spec, host, log, send).run();
  ended.later_log = log.catch_up().value.value_or(LogLines{});
  return ended;
}

}  // namespace krepro
