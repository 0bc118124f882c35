#include "nodes/commands/command_cluster.hpp"

namespace krepro {
namespace {

constexpr int kSkip = 125, kFirstSignal = 128, kLostConnection = 255;

/// A typo or a dropped connection must not accuse a kernel.
bool is_own_trouble(int code) { return code == 126 || code == 127 || code == kLostConnection; }

Trial judge(int code, const std::string& last_words) {
  const std::string detail = "the test gave exit code " + std::to_string(code) + last_words;
  if (code == 0) return {.outcome = Outcome::pass};
  if (is_own_trouble(code)) return {.outcome = Outcome::error, .stage = "run", .detail = detail};
  if (code == kSkip)
    return {.outcome = Outcome::unsupported, .stage = kSkipStage, .detail = detail};
  if (code >= kFirstSignal)
    return {.outcome = Outcome::error, .stage = kAbortStage, .detail = detail};
  return {.outcome = Outcome::fail,
          .stage = "run",
          .call = "the test",
          .error = "a bad exit code",
          .detail = detail};
}

class CommandCluster : public Cluster {
 public:
  explicit CommandCluster(UserCommands commands) : commands_(std::move(commands)) {}

  Booted boot(const BootTarget& target, const fs::path& logs) override {
    candidate_ = target.kernel;
    fs::create_directories(logs);
    // In a session of its own, so that what it starts may outlive it.
    const int code = run("setsid", commands_.switch_to, logs);
    if (code == 0) return {"", "the user's own commands"};
    throw NodeLost({is_own_trouble(code) ? FaultKind::lab_error : FaultKind::reset,
                    "the switch gave exit code " + std::to_string(code) + last_words_});
  }

  std::vector<TestRun> run_test(const TestSpec& spec, const fs::path& logs,
                                const std::string&) override {
    TestRun result(spec);
    const int code = run("", commands_.test, logs);
    result.take(TrialEnded{judge(code, last_words_), std::nullopt});
    return {result};
  }

 private:
  std::optional<std::string> first_address() const override { return std::nullopt; }
  fs::path fetched_nccl(const std::string&, std::size_t) const override { return {}; }

  int run(const std::string& launcher, const std::string& script, const fs::path& logs) {
    const fs::path log = logs / "commands.log";
    const std::size_t written = fs::exists(log) ? fs::file_size(log) : 0;
    const Finished finished = run_command(
        {{"sh", "-c",
          R"(exec >>"$1" 2>&1; cd "$2" || exit 127; )" + launcher + R"( sh -c "$0"; exit)", script,
          log, commands_.folder},
         {{"KREPRO_CANDIDATE", candidate_}}},
        std::chrono::days(365));
    last_words_ =
        last_line(read_tail(log, std::min<std::size_t>(fs::file_size(log) - written, 300)));
    if (!last_words_.empty()) last_words_ = " (" + last_words_ + ')';
    return finished.status.value().code.value_or(kFirstSignal);
  }

  UserCommands commands_;
  std::string candidate_, last_words_;
};

class CommandBackend : public Backend {
 public:
  CommandBackend() : Backend({.has_agents = false, .chains_boots = true}) {}

  Clusters prepare(const NodeSettings& settings, const ClusterJob&) const override {
    return {[commands = settings.commands] { return std::make_unique<CommandCluster>(commands); }};
  }
};

}  // namespace

const Backend& command_backend() {
  static const CommandBackend backend;
  return backend;
}

}  // namespace krepro
