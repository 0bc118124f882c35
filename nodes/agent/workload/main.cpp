// Runs a user's own command as a test, with the reproducers' ranks, pressure and deadlines.
// It is not one of them only because it needs RE2.
#include "repro/gpu/nccl.hpp"
#include "repro/ranks/ranked.hpp"
#include "watcher.hpp"

namespace repro {
namespace {

struct Workload {
  std::string command;
  std::string nccl;
  std::optional<RE2> fail_pattern, measure;
};

void set_environment(RankContext& context, const Place& place, const Workload& workload) {
  const int port = context.exchange(context.rank() == 0 ? free_port() : 0).front();
  const std::string rank = std::to_string(place.rank);
  const std::map<std::string, std::string> variables = {{"RANK", rank},
                                                        {"NODE_RANK", rank},
                                                        {"WORLD_SIZE", std::to_string(place.ranks)},
                                                        {"LOCAL_RANK", "0"},
                                                        {"LOCAL_WORLD_SIZE", "1"},
                                                        {"MASTER_ADDR", place.master},
                                                        {"MASTER_PORT", std::to_string(port)}};
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  if (workload.nccl.empty()) return;

  // Preloaded, since PyTorch finds its own copy ahead of LD_LIBRARY_PATH.
  const Nccl nccl(find_nccl(workload.nccl));
  NcclUse& use = context.trial().nccl.emplace();
  use.version = nccl.version();
  use.library = nccl.path();
  if (use.library.find_first_of(" :") != std::string::npos) {
    throw NotRun(Outcome::error, "load-nccl",
                 "LD_PRELOAD cannot take a space or a colon; move " + use.library);
  }
  const char* others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (use.library + ' ' + (others != nullptr ? others : "")).c_str(), 1);
  setenv("VLLM_NCCL_SO_PATH", use.library.c_str(), 1);
}

/// As `git bisect run` does, but a typo (126, 127) or a dropped connection (255) accuses no kernel.
void judge_exit(RankContext& context, int status, const std::string& last_words) {
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (code == 0) return;
  const int signal = code > 128 && code - 128 < NSIG ? code - 128 : 0;
  const std::string how = signal != 0 ? signal_name(signal) : "exit code " + std::to_string(code);
  if (is_crash(signal)) context.fail("the command", how, last_words, Outcome::crash);
  if (code < kExitCouldNotRun) context.fail("the command", how, last_words);
  throw NotRun(Outcome::error, "command",
               "the command ended with " + how + (last_words.empty() ? "" : ": ") + last_words);
}

void run_workload(RankContext& context, const Place& place, const Workload& workload) {
  set_environment(context, place, workload);
  context.apply_pressure();
  context.enter("command");
  context.note_counters();
  Program program({"sh", "-c", workload.command});
  krepro::Watcher watcher{workload.fail_pattern, workload.measure};
  // After the failure pattern, a moment for the rest of the trace: a broken job may never exit.
  Deadline deadline = Deadline::max();
  while (!program.status() && Clock::now() < deadline) {
    const std::string text = program.read(deadline);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    watcher.take(text);
    if (watcher.failure) deadline = std::min(deadline, after(1s));
  }
  watcher.take("\n");
  if (watcher.failure)
    context.fail("the command", "its failure pattern", last_line(*watcher.failure));
  const std::string last_words = last_line(watcher.last_line);
  judge_exit(context, program.status().value(), last_words);
  context.trial().measured = watcher.measured;
  // A pipeline exits as its last command does, so the figure may be the only sign that it ran.
  if (workload.measure && std::ranges::max(context.exchange(watcher.measured ? 1 : 0)) == 0) {
    throw NotRun(Outcome::error, "measure",
                 "no line matched its measure pattern, so check the command and the pattern; " +
                     (last_words.empty() ? "it printed nothing" : "it ended with: " + last_words));
  }
}

int run(int argc, char** argv) {
  Workload workload;
  const auto pattern = [](std::optional<RE2>& into) {
    return [&into](const std::string& text) {
      if (!into.emplace(text, RE2::Quiet).ok()) throw std::invalid_argument(into->error());
    };
  };
  RankedOptions options;
  options.parse(
      argc, argv, "Runs a command as a test.",
      {{"command", "TEXT", "for sh -c", [&](const auto& text) { workload.command = text; }},
       {"fail-pattern", "RE2", "a line that fails the trial", pattern(workload.fail_pattern)},
       {"measure", "RE2", "a line whose one group is a number", pattern(workload.measure)},
       {"nccl", "PATH", "the NCCL to preload", [&](const auto& text) { workload.nccl = text; }}},
      1);
  if (workload.command.empty()) refuse_usage(argv[0], "give --command");
  Supervisor supervisor(options, workload.measure ? "a measured command" : "a command", "");
  supervisor.run_batch(
      {"custom", [&](RankContext& context) { run_workload(context, options.place, workload); }});
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
