// One text often holds several launches, programs or containers. None may hide another's failure.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/diagnosis/logs/explain_text.hpp"

namespace krepro {
namespace {

const std::string kVllm = "INFO 01-02 03:04:05 non-default args: {'model': 'a/b'}\n",
                  kEngine = "INFO 01-02 03:04:05 Initializing a V1 LLM engine\n",
                  kReady = "INFO:     Application startup complete.\n",
                  kBenchmark = "# nThread 1 nGpus 1\n# Out of bounds values : 0 OK\n",
                  kOom = "torch.OutOfMemoryError: CUDA out of memory.\n",
                  kCrash = "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'lr'\n",
                  kError = "ERROR 01-02 03:04:05 the scheduler is gone\n";

std::string sglang(int node) {
  return fmt::format("server_args=ServerArgs(model_path='a', {}nnodes=2, node_rank={}, b=1)\n",
                     fmt::format("{:a<2000}=None, ", ""), node);
}

const std::string kSeveralProcesses =
    "Setting OMP_NUM_THREADS environment variable for each process to be 1\n";

/// How torchrun ends. A script with @record has its traceback repeated there.
std::string summary(const char* host, int minute, const std::string& traceback = "Signal 6\n") {
  return fmt::format(
      "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n{0:=<54}\na.py FAILED\n"
      "Root Cause (first observed failure):\n[0]:\n  time : 2026-01-02_03:{1:02}:05\n  host : {2}\n"
      "  traceback : {3}{0:=<54}\n",
      "", minute, host, traceback);
}

bool has_failed(const std::string& text) {
  const Health health = explain_text(text).health;
  return health == Health::fault || health == Health::unknown;
}

bool shows_a_fault(const Rule& rule) {
  return std::holds_alternative<FindingId>(rule.sign) && rule.effect <= Effect::passing &&
         severity_of(rule) == Severity::fault;
}

TEST(ExplainMixed, ARelaunchLeadsWithItsOwnErrorEvenIfNoRuleKnowsIt) {
  EXPECT_EQ(lead_of(kVllm + kEngine + kOom + kVllm + kEngine + kCrash), "unknown-error");
  EXPECT_EQ(lead_of(sglang(0) + kOom + sglang(0) + kCrash), "unknown-error");
  EXPECT_EQ(lead_of(kSeveralProcesses + kOom + summary("a", 1) + kSeveralProcesses + kCrash +
                    summary("a", 2)),
            "unknown-error");
}

TEST(ExplainMixed, AnotherNodesLogIsNoRelaunch) {
  EXPECT_EQ(lead_of(sglang(0) + kOom + sglang(1) + kCrash), "cuda-oom");
  EXPECT_EQ(lead_of(kSeveralProcesses + kOom + summary("a", 1) + kSeveralProcesses + kCrash +
                    summary("b", 2)),
            "cuda-oom");
}

// A Spark has one GPU, and then torchrun prints nothing at its start.
TEST(ExplainMixed, TorchrunsSummaryEndsItsLaunch) {
  const std::string lost = "Call to ibv_modify_qp failed with error Connection timed out\n",
                    first = kOom + summary("a", 1), second = kCrash + summary("a", 2),
                    other_node = lost + summary("b", 1);
  using Lead = std::tuple<std::string, std::size_t, std::size_t>;
  const std::vector<std::pair<std::string, Lead>> cases = {
      {first, {"cuda-oom", 1, 1}},
      {first + second, {"unknown-error", 2, 2}},
      {kOom + summary("a", 1, kOom) + second, {"unknown-error", 2, 2}},
      {first + second + kOom + summary("a", 3), {"cuda-oom", 3, 3}},
      {first + "srun: error: a: task 0: Exited with exit code 1\n", {"cuda-oom", 1, 1}},
      {first + summary("a", 1), {"cuda-oom", 1, 1}},
      {first + other_node, {"cuda-oom", 1, 1}},
      {kCrash + summary("a", 0) + summary("b", 0) + first + other_node, {"cuda-oom", 2, 2}},
      {first + second + summary("b", 1) + summary("b", 2), {"unknown-error", 2, 2}},
      {first + kSeveralProcesses + lost, {"peer-unreachable", 2, 2}},
      // With no border to end the first, the second's own error must not pass for an earlier one.
      {kCrash + summary("a", 0).substr(0, summary("a", 0).size() - 55) + first,
       {"cuda-oom", 1, 1}}};
  for (const auto& [log, lead] : cases) {
    for (const std::string& form : {log, prefixed("0: ", log), prefixed("job-1  | ", log)}) {
      const Diagnosis found = explain_text(form).findings.at(0);
      EXPECT_EQ(Lead(name_of(found.id), found.launch, found.launches), lead) << form;
    }
  }
}

std::string evidence_in(const std::vector<std::string>& texts) {
  std::vector<LogReading> logs;
  for (const std::string& text : texts) {
    LogReader reader(std::to_string(logs.size()));
    reader.feed(text);
    logs.push_back(reader.finish());
  }
  return explain(logs).findings.at(0).evidence;
}

TEST(ExplainMixed, ARelaunchAfterAKnownFaultShowsItsOwnError) {
  EXPECT_EQ(evidence_in({kOom + summary("a", 1) + kCrash + summary("a", 2)}), "KeyError: 'lr'");
  const std::string killed = "E0102 03:04:05 a.py:7] failed (exitcode: -9) local_rank: 0";
  EXPECT_EQ(evidence_in({killed + "\nTraceback (most recent call last):\n" + summary("a", 1)}),
            killed);
}

/// Gives two nodes' logs in each order: as files, pasted together, and as containers.
void expect_lead_of_pair(const std::string& log_a, const std::string& log_b,
                         const std::string& evidence) {
  const std::string a = log_a + summary("a", 1), b = log_b + summary("b", 1);
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    EXPECT_EQ(evidence_in({one, other}) + '\n', evidence);
    EXPECT_EQ(evidence_in({one + other}) + '\n', evidence);
    EXPECT_EQ(evidence_in({prefixed("a-1  | ", one) + prefixed("a-2  | ", other)}).substr(6) + '\n',
              evidence);
  }
}

TEST(ExplainMixed, TheNodeThatCrashedLeadsInWhateverOrderTheLogsCome) {
  const std::string echo = "RuntimeError: Connection closed by peer [10.0.0.1]:7",
                    crashed = kCrash + summary("a", 1), left = echo + '\n' + summary("b", 1);
  expect_lead_of_pair(kCrash, echo + '\n', "KeyError: 'lr'\n");
  const std::string unrelated = "[    9.000000] a[7]: segfault at 0 ip 1\n";
  EXPECT_EQ(evidence_in({left, unrelated}), echo);
  EXPECT_EQ(evidence_in({unrelated, left, crashed}), "KeyError: 'lr'");
  // A launcher that gives up after the echo is not its cause.
  EXPECT_EQ(evidence_in({echo, left}), echo);
  EXPECT_EQ(evidence_in({left + "subprocess.CalledProcessError: Command 'torchrun' failed\n"}),
            echo);
  EXPECT_EQ(evidence_in({left + summary("b", 1)}), echo);
}

const std::string kNeverMet = "torch.distributed.DistStoreError: wait timeout after 9ms\n",
                  kTimedOut =
                      "RuntimeError: Timed out waiting 9ms for recv operation to complete\n",
                  kPeerLeft = "RuntimeError: Connection closed by peer [10.0.0.1]:7\n";

TEST(ExplainMixed, ANodeThatCrashedBeforeTheRanksMetLeads) {
  expect_lead_of_pair(kCrash, kNeverMet, "KeyError: 'lr'\n");
  // These are part of the failure to meet, and its user giving up.
  expect_lead_of_pair("TimeoutError: the wait is over\n" + kNeverMet, kNeverMet, kNeverMet);
  expect_lead_of_pair("api.SignalException: Process 7 got signal: 2\n", kNeverMet, kNeverMet);
}

TEST(ExplainMixed, ACrashOfAnEarlierLaunchOrAnotherProgramKeptNoRanksFromMeeting) {
  // torchrun prints no summary if its own agents do not meet.
  EXPECT_EQ(lead_of(kCrash + summary("a", 1) + kNeverMet), "rendezvous-failed");
  EXPECT_EQ(evidence_in({"[    9.000000] a[7]: segfault at 0 ip 1\n", kNeverMet}) + '\n',
            kNeverMet);
}

TEST(ExplainMixed, ARankThatGaveUpWaitingLeadsOverThePeerThatLostIt) {
  for (const std::string& gave_up : {kTimedOut, kNeverMet}) {
    expect_lead_of_pair(gave_up, kPeerLeft, gave_up);
    EXPECT_EQ(lead_of(kPeerLeft + gave_up), "peer-closed");
  }
}

TEST(ExplainMixed, ARankThatExitsInSilenceIsShownWithItsExitCode) {
  const std::string exited = "E0102 03:04:05 a.py:7] failed (exitcode: 2) local_rank: 0\n",
                    launcher = "Traceback (most recent call last):\n";
  expect_lead_of_pair(exited + launcher, kPeerLeft + exited + launcher, exited);
}

TEST(ExplainMixed, AnExceptionWithNoMessageEndsItsTraceback) {
  const std::string crash =
      "Traceback (most recent call last):\n  raise AssertionError\nAssertionError\n";
  EXPECT_EQ(evidence_in({crash + "Traceback (most recent call last):\n" + summary("a", 1)}),
            "AssertionError");
  EXPECT_EQ(lead_of("INFO will try again after: TimeoutError\nINFO a\n"), "");
}

TEST(ExplainMixed, AStoreThatIsLostAfterTheRanksMetIsAnEcho) {
  for (const char* what : {"shutdown", "send a keep-alive heartbeat to"}) {
    const std::string lost = fmt::format(
        "The node 'b' has failed to {} the rendezvous 'x' due to an error of type "
        "RendezvousConnectionError.\n",
        what);
    EXPECT_EQ(evidence_in({lost, kCrash}), "KeyError: 'lr'");
  }
}

TEST(ExplainMixed, AProgramThatGetsReadyForgivesOnlyItsOwnErrors) {
  const std::vector<std::string> befores = {kCrash, kError, kVllm + kCrash, kEngine + kError,
                                            sglang(1) + kError + kReady + kError};
  const std::vector<std::string> healthy = {kVllm + kEngine + kReady, kBenchmark};
  for (const std::string& after : healthy) {
    for (const std::string& before : befores)
      EXPECT_EQ(lead_of(before + after), "unknown-error") << before << after;
  }
  EXPECT_EQ(lead_of(kCrash + sglang(0) + kReady), "unknown-error");
  EXPECT_EQ(lead_of(sglang(1) + kError + sglang(0) + kReady), "unknown-error");
  EXPECT_EQ(lead_of(kVllm + kCrash + kEngine + kError + kReady), "");
  const std::string disk = "Jan 02 03:04:05 spark1 kernel: I/O error, dev nvme0n1, sector 8\n";
  EXPECT_EQ(lead_of(kVllm + disk + kReady), "unknown-error");
}

TEST(ExplainMixed, AServerThatHasExitedIsNotReadyWhateverFollows) {
  for (const char* end :
       {"Traceback (most recent call last):\n  File \"/usr/bin/vllm\", line 9, in <module>\n"
        "ValueError: no such model\n",
        "vllm-1 exited with code 137\n"})
    EXPECT_EQ(lead_of(fmt::format("{}{}{}", kVllm, end, kReady)), "unknown-error") << end;
}

void expect_each_container_is_judged_alone(const char* prefix) {
  const std::string many = repeated(kError, 200), flood = repeated(many, 60);
  const auto from = [&](const char* service, const std::string& text) {
    return prefixed(fmt::format(fmt::runtime(prefix), service), text);
  };
  const std::string starts = from("vllm", kVllm), other_is_ready = from("webui", kReady);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {starts + from("vllm", kCrash) + other_is_ready, "unknown-error"},
      {starts + other_is_ready, "undetermined"},
      {from("webui", many) + from("vllm", kCrash) + other_is_ready, "unknown-error"},
      {from("webui", many) + other_is_ready, ""},
      {from("webui", flood) + from("vllm", kCrash) + other_is_ready, "unknown-error"},
      {starts + from("vllm", kError) + other_is_ready + from("vllm", kReady), ""},
      // The second container's start is no relaunch.
      {starts + from("vllm", kOom) + from("other", kVllm + kCrash), "cuda-oom"},
      {from("webui", kOom) + starts + from("vllm", kCrash + kVllm + kCrash), "cuda-oom"}};
  for (const auto& [log, lead] : cases) EXPECT_EQ(lead_of(log), lead) << log.substr(0, 500);
}

TEST(ExplainMixed, EachContainerIsJudgedByItsOwnLines) {
  expect_each_container_is_judged_alone("{}-1  | ");
  expect_each_container_is_judged_alone("[pod/{}-0/main] ");
  expect_each_container_is_judged_alone("Qwen3-{}  | ");
  expect_each_container_is_judged_alone("70b_{}  | ");
}

TEST(ExplainMixed, ALevelOrATimeIsNoContainer) {
  for (const char* column : {"INFO", "Warning", "E", "17", "03:04:05", "2026-01-02", "0.25s",
                             "12ms", "20260102T030405Z", "1e-05"}) {
    EXPECT_EQ(service_of(fmt::format("{} | a", column)), "");
  }
  EXPECT_EQ(lead_of("ERROR | a plugin is missing\n" + prefixed("INFO | ", kReady)), "");
}

/// With `gap` lines of another container after each of its own.
std::string among_others(const std::string& prefix, const std::string& text, std::size_t gap) {
  std::string all;
  for (const std::string_view line : split_lines(text))
    all += fmt::format("{}{}\n{}", prefix, line, repeated("webui-1  | INFO a\n", gap));
  return all;
}

TEST(ExplainMixed, AContainerEndsWithItsOwnLastLine) {
  const std::string info = "INFO a\n", soft = "cannot open the model\n",
                    complaint = "Failed to open the model\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {info + soft, "unknown-error"},
      {"usage: serve [-h] MODEL\n", "unknown-error"},
      {soft + repeated(info, 2), "unknown-error"},
      {soft + repeated(info, 3), ""},
      {soft + kReady, ""},
      {info + "Unable to determine if Secure Boot is enabled\n", ""},
      {complaint + repeated(info, kClosingLines - 1), "unknown-error"},
      {complaint + repeated(info, kClosingLines), ""},
      {kBenchmark + complaint + repeated(info, kClosingLines - 1) + kBenchmark, "unknown-error"},
      {kBenchmark + complaint + repeated(info, kClosingLines) + kBenchmark, ""},
      {"mlx5_core 0000:01:00.0: CREATE_CQ(0x400) timeout.\n", "mlx5-error"}};
  for (const auto& [log, lead] : cases) {
    const Health alone = explain_text(log).health;
    EXPECT_EQ(lead_of(log), lead) << log;
    EXPECT_EQ(lead_of(log.substr(0, log.size() - 1)), lead) << log;
    for (const char* prefix : {"job-1  | ", "job-1\u00a0 |\u00a0", "\x1b[36mjob  | \x1b[0m",
                               "[pod/job/main] ", "T5  | ", "3f2a9b_job-1  | ", "Notice-api  | "}) {
      const std::string mixed = among_others(prefix, log, 40);
      EXPECT_EQ(std::tuple(lead_of(mixed), explain_text(mixed, 7).health), std::tuple(lead, alone))
          << prefix << log;
    }
  }
}

TEST(ExplainMixed, AContainersLastWordsAreShownOnceWithItsNameAndTheLogsLine) {
  for (const std::size_t gap : {1U, 40U}) {
    const Diagnosis found =
        explain_text(among_others("job-1  | ", "INFO a\ncannot open it\n", gap)).findings.at(0);
    EXPECT_EQ(std::tuple(found.evidence, found.line, found.count),
              std::tuple("job-1 | cannot open it", gap + 2, 1));
  }
}

TEST(ExplainMixed, ARowOfATableIsNoContainer) {
  const std::string later = repeated("INFO a\n", 20);
  EXPECT_EQ(lead_of("log_level | error\nport | 80\n" + later), "");
  EXPECT_EQ(lead_of("job-1 | error\n" + later), "unknown-error");
}

/// `text` from each of `count` containers, whose names `prefix` numbers.
std::string from_each(const char* prefix, std::size_t count, const std::string& text) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i)
    all += prefixed(fmt::format(fmt::runtime(prefix), i), text);
  return all;
}

TEST(ExplainMixed, ALogOfTooManyContainersIsNeverClear) {
  const std::string works = repeated("INFO a\n", 2);
  for (const char* prefix : {"job-{}  | ", "job{}  | ", "[pod/job{}/main] "}) {
    EXPECT_EQ(explain_text(from_each(prefix, kMaxServices, works)).health, Health::clear) << prefix;
    const std::string too_many = from_each(prefix, kMaxServices + 1, works);
    EXPECT_EQ(explain_text(too_many).health, Health::unknown) << prefix;
    EXPECT_EQ(explain_text(too_many + kOom).findings.size(), 1) << prefix;
  }
  const std::string table = from_each("layer{}.bias | ", 200, "768\n");
  EXPECT_EQ(explain_text(repeated(works, 40) + table).health, Health::clear);
  EXPECT_EQ(explain_text(repeated(works, 200) + table + table).health, Health::clear);
  EXPECT_EQ(explain_text(table + "job-1 | cannot open it\n" + repeated(works, 200)).health,
            Health::unknown);
}

TEST(ExplainMixed, NoKnownLineHidesACrashAfterIt) {
  const std::string works = "a:1:1 [0] NCCL INFO Using network IB\nINFO a\nINFO b\n";
  for (const Rule& rule : log_rules())
    EXPECT_TRUE(has_failed(fmt::format("{}\n{}{}", rule.match, works, kCrash))) << rule.match;
  EXPECT_EQ(lead_of("NCCL INFO NCCL_IB_HCA set to enp1s0f1np1,rocep1s0f1\n" + works + kCrash),
            "unknown-error");
}

TEST(ExplainMixed, AWarningHidesNoFaultOfItsKind) {
  const std::string later = repeated("INFO a\n", kClosingLines + 1);
  for (const Rule& mild : log_rules()) {
    if (shows_a_fault(mild) || mild.effect > Effect::passing) continue;
    for (const Rule& grave : log_rules()) {
      if (grave.sign != mild.sign || !shows_a_fault(grave)) continue;
      // A NIC's warning is a fault at the end of a log, and a passing fault is one only there.
      const std::string end = grave.effect == Effect::passing ? "" : later;
      for (const char* form : {"{0}\n{1}\n{2}", "{1}\n{0}\n{2}"}) {
        const std::string log = fmt::format(fmt::runtime(form), mild.match, grave.match, end);
        EXPECT_EQ(explain_text(log).health, Health::fault) << mild.match << '\n' << grave.match;
      }
    }
  }
  const Findings logged = diagnose_log({{{}, "mlx5_core 0000:01:00.0: CREATE_CQ(0x400) timeout."},
                                        {{}, "mlx5_core 0000:01:00.0: Health issue observed"}});
  ASSERT_THAT(logged, testing::SizeIs(1));
  EXPECT_EQ(std::tuple(logged[0].severity, logged[0].count), std::tuple(Severity::fault, 2));
}

TEST(ExplainMixed, NoKnownWordsInAnExceptionHideIt) {
  for (const Rule& rule : log_rules()) {
    if (!std::holds_alternative<FindingId>(rule.sign)) continue;
    EXPECT_TRUE(has_failed("Traceback (most recent call last):\nRuntimeError: " + rule.match))
        << rule.match;
  }
}

TEST(ExplainMixed, AFloodOfHarmlessLinesHidesNoFailureThatEndsLikeThem) {
  const auto after_flood = [](const char* harmless, const char* failure) {
    std::string log;
    for (int i = 0; i < 1100; ++i) log += fmt::format("03:04:05 {} {}\n", i, harmless);
    return lead_of(fmt::format("{}03:04:05 {}\nINFO a\nINFO b\nINFO c\n", log, failure));
  };
  EXPECT_EQ(after_flood("WARNING last error: it is down", "RuntimeError: it is down"),
            "unknown-error");
  EXPECT_EQ(after_flood("2 IB devices found", "No IB devices found"), "no-rdma-device");
}

TEST(ExplainMixed, ARegistrationThatIsNotPermittedHasFailed) {
  const Explanation found =
      explain_text("NCCL WARN Call to ibv_reg_mr_iova2 failed with error Operation not permitted");
  EXPECT_EQ(std::tuple(found.health, found.findings.at(0).id, found.findings.at(0).bearing),
            std::tuple(Health::fault, FindingId::memlock_limit, Bearing::cause));
}

TEST(ExplainMixed, TwoFindingsOfOneLineKeepTheirOrderInALaterLaunch) {
  const std::string start = "# nThread 1 nGpus 1\n",
                    lost =
                        "a: Test NCCL failure common.cu:1 'remote process exited or there was a "
                        "network error'\n";
  EXPECT_EQ(lead_of(start + "a: Test NCCL failure common.cu:1 'internal error'\n" + start + lost),
            "peer-closed");
}

TEST(ExplainMixed, ABootUnderItsNodesNameIsReadLikeAnyOther) {
  const std::string boot =
      "[    0.000000] Linux version 7.0.0-1-nvidia (a@b) (gcc 13)\n"
      "[    2.000000] thermal thermal_zone5: failed to read out thermal zone (-61)\n";
  for (const char* prefix : {"spark1: ", "dmesg-1  | ", "[pod/debug/main] "})
    EXPECT_EQ(lead_of(prefixed(prefix, boot)), "") << prefix;
  // UCX's times look like the kernel's.
  EXPECT_EQ(lead_of(boot + "[1767323045.000001] [a:1:0] a.c:1 UCX ERROR bad address\n"),
            "unknown-error");
}

TEST(ExplainMixed, ABootThatWaitsForEverIsNotClear) {
  const std::string waits =
      "[    2.000000] a\n[***   ] A start job is running for /data (9min / no limit)";
  EXPECT_EQ(lead_of(waits), "unknown-error");
  EXPECT_EQ(lead_of(waits + "\r[  OK  ] Mounted /data.\n"), "");
}

}  // namespace
}  // namespace krepro
