#include "diagnosis/explain.hpp"

#include <fmt/format.h>

#include <random>

#include "base/archive/archive.hpp"
#include "base/json.hpp"
#include "tests/diagnosis/logs/explain_text.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

const std::string kEnomem =
    "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory\n";
const std::string kKhoOn = "CmaTotal:       0 kB\nCmaFree:  900 kB\n";
const std::string kTable =
    "# Rank 0 on a device 0 NVIDIA GB10\n 1024 256 float sum -1 20 0.05 0.05 0\n";

std::string completion(const std::string& rest) {
  return "NCCL WARN NET/IB: Got completion from peer 192.0.2.1<40> with " + rest;
}

std::string modify_qp(const std::string& error, const std::string& gid) {
  return fmt::format(
      "Call to ibv_modify_qp failed with {}, on dev rxe0:1, curr state INIT, next state RTR, local "
      "GID index 1, local GID {}, remote GID ::ffff:192.0.2.9",
      error, gid);
}

/// The finding that each must lead with; "" for none that is an alarm.
const std::vector<std::pair<std::string, std::string>> kCases = {
    {kEnomem, "reg-mr-enomem"},
    {"NVRM: Xid (PCI:xxxx): 79, GPU has fallen off the bus.", "xid"},
    {"NVRM: Xid ([redacted]): 119, Timeout waiting for RPC from GSP!", "xid"},
    {"NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory", "reg-mr-enomem"},
    {"UCX ERROR ibv_reg_mr(address=0x7f, length=4096, access=0xf) failed: Cannot allocate memory",
     "reg-mr-enomem"},
    {"UCX ERROR ibv_reg_mr(length=1) failed: Cannot allocate memory : Please set max locked memory "
     "(ulimit -l) to 'unlimited' (current: 8192 kbytes)",
     "memlock-limit"},
    {"NCCL WARN Call to ibv_reg_mr_iova2 failed with error Invalid argument", "reg-mr-failed"},
    {"NCCL WARN Call to ibv_reg_mr_iova2 failed with error Bad address", "gpudirect-unavailable"},
    {"cuMemAlloc() of a 4096 bytes GPU buffer\nCouldn't allocate MR", "gpudirect-unavailable"},
    {"Couldn't allocate MR", "reg-mr-failed"},
    {"Couldn't register MR", "reg-mr-failed"},
    {"NCCL WARN NET/OFI Unable to register memory (type = 2) for device 0. RC: -22",
     "reg-mr-failed"},
    {"DKMS make.log for nvidia-580.1\na.c:1:2: error: no such type", "dkms-failed"},
    {"DKMS make.log for nvidia-580.1\n  LD [M]  nvidia.ko", ""},
    {"NCCL WARN Call to ibv_reg_dmabuf_mr failed with error Cannot allocate memory",
     "dmabuf-reg-failed"},
    {"NCCL WARN Call to ibv_create_qp failed with error Cannot allocate memory", "queue-failed"},
    {"NCCL WARN Call to ibv_modify_qp failed with error No data available errno 61", "gid-empty"},
    {"NCCL WARN Call to ibv_modify_qp failed with error Connection timed out", "peer-unreachable"},
    {modify_qp("22 Invalid argument", "::"), "gid-empty"},
    {modify_qp("101 Network is unreachable", "::ffff:192.0.2.1"), "peer-unreachable"},
    {"NCCL INFO " + modify_qp("110 Connection timed out", "fe80::1") +
         ", retrying 1/34 after 100 msec of sleep",
     ""},
    {completion("error 12, opcode 0, len 0, vendor err 129 (Recv)"), "retry-exceeded"},
    {completion("status=12 opcode=0 len=0 vendor err 129 (Recv)"), "retry-exceeded"},
    {completion("status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=8 vendor_err=129 "
                "req_type=Send"),
     "retry-exceeded"},
    {completion("status=IBV_WC_REM_INV_REQ_ERR(9) opcode=IBV_WC_SEND(0) vendor_err=138 hca rxe0"),
     "remote-invalid-request"},
    {completion("status=5 opcode=12 len=9 vendor err 129 (Recv)"), "completion-error"},
    {"Completion with error at client\nFailed status 12: wr_id 0 syndrom 0x81", "retry-exceeded"},
    {"NCCL INFO Using network Socket", "socket-fallback"},
    {"NCCL INFO NCCL_IB_DISABLE set by environment to 1.\nNCCL INFO Using network Socket", ""},
    {"NCCL INFO Using network Socket\nNCCL INFO comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2",
     ""},
    {"# Rank 0 Pid 7 on a-1 device 0\n# Rank 1 Pid 7 on a-1 device 1\nNCCL INFO Using network "
     "Socket",
     ""},
    {"# Rank 0 Pid 7 on a-1 device 0\n# Rank 1 Pid 8 on a-1 device 1\n# Rank 2 Pid 7 on a-2 device "
     "0\n"
     "NCCL INFO Using network Socket",
     "socket-fallback"},
    {"[ 1.000000]  ? vfs_write+0x12/0x340\n[ 1.000001]  ? ksys_write+0x6b/0xf0", "unknown-error"},
    {"NCCL INFO NCCL_IB_HCA set to enp1s0f1np1\nNCCL INFO NET/IB : No device found.",
     "netdev-as-device"},
    {"NCCL WARN Failed to initialize any NET plugin", "no-rdma-device"},
    {"NCCL WARN Mismatched NCCL version detected : rank 1 version 23007 rank 0 version 22809",
     "nccl-version-mismatch"},
    {"NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a (size 4), error: No "
     "space left on device (28)",
     "shm-too-small"},
    {"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "cuda-oom"},
    {"[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2)",
     "collective-timeout"},
    {"NVRM: Xid (PCI:000f:01:00): 79, GPU has fallen off the bus.", "xid"},
    {"NVRM: nvAssertOkFailedNoLog: Assertion failed: Out of memory [NV_ERR_NO_MEMORY] returned "
     "from f",
     "nvrm-no-memory"},
    {"NVRM: f: Check failed: Out of memory [NV_ERR_NO_MEMORY]\nOut of memory: Killed process 7 "
     "(python)",
     "host-oom"},
    {"mlx5_core 0000:01:00.0: CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8), "
     "syndrome (0x1)",
     "mkey-exhausted"},
    {"Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch"},
    {"NVIDIA-SMI has failed because it couldn\u2019t communicate with the NVIDIA driver.",
     "driver-not-loaded"},
    {kKhoOn, "kho-active"},
    {"CmaTotal: 131072 kB\nCmaFree: 900 kB\nCmaTotal: 0 kB\nCmaFree: 0 kB", ""},
    {"CmaTotal: 131072 kB\nCmaTotal: 0 kB\nCmaFree: 900 kB\nCmaFree: 0 kB", ""},
    {"$ cat /sys/kernel/debug/kho/out/scratch_len\n0x4000000", "kho-active"},
    {"KHO: Failed to reserve global scratch buffer", "kho-disabled"},
    {kTable + " 2147483648 536870912 float sum -1 134217 16.0 16.0 0\n# Avg bus bandwidth : 8",
     "low-bandwidth"},
    {kTable + " 2147483648 536870912 float sum -1 93368 23.0 23.0 0\n# Avg bus bandwidth : 11.5",
     ""},
    {"NCCL INFO NET/IB : GPU Direct RDMA Disabled for HCA 0\nNCCL INFO via NET/IB/0", ""},
    {"ValueError: no such model", "unknown-error"},
};

TEST(Explain, EachRuleTakesOneOfItsSamplesAndLeavesTheOther) {
  const auto takes = [](const Rule& rule, const std::string& sample) {
    bool is_taken = false;
    LogScanner scanner([&](const Hit& hit) { is_taken |= &hit.rule == &rule; });
    scanner.feed(sample);
    scanner.finish();
    return is_taken;
  };
  for (const Rule& rule : log_rules()) {
    EXPECT_TRUE(takes(rule, rule.match)) << rule.pattern << "\n" << rule.match;
    EXPECT_FALSE(takes(rule, rule.no_match)) << rule.pattern << "\n" << rule.no_match;
  }
}

TEST(Explain, EachFaultsSampleIsAnAlarmUnderAnyLaunchersPrefix) {
  for (const Rule& rule : log_rules()) {
    const auto* id = std::get_if<FindingId>(&rule.sign);
    if (id == nullptr || rule.effect != Effect::shows || severity_of(rule) != Severity::fault)
      continue;
    for (const char* prefix :
         {"", "[1,0]<stderr>:", "3: ", "(Worker_TP1 pid=7) ERROR 01-02 03:04:05 [core.py:9] ",
          "[pod/a-0/main] "}) {
      const std::string text = prefixed(prefix, rule.match);
      EXPECT_THAT(explain_text(text).findings, testing::Contains(testing::Field(&Finding::id, *id)))
          << text;
    }
  }
}

TEST(Explain, EveryFindingIsInTheDocs) {
  const std::string docs = read_file(KREPRO_SOURCE_DIR "/docs/findings.md");
  for (const std::string& name : names_of<FindingId>()) {
    EXPECT_THAT(docs, HasSubstr('`' + name + '`'));
  }
}

TEST(Explain, KnowsEachKindUnderAnyPrefixEvenWhenWrapped) {
  for (const auto& [text, id] : kCases) {
    for (const char* form :
         {"{}\n", "vllm-1  | {}\r\n", "[pod/a-0/main] 2026-01-02T03:04:{1}.5Z {0}\n",
          "\x1b[36m(RayWorkerWrapper pid=1{1}, ip=192.0.2.7)\x1b[0m {0}\n",
          "Jan 02 03:04:{1} host sh[9]: {0}\n", "[rank1]:{}\n",
          "Loading:  5%|\u2588 |\rLoading: 50%|\u2588\u2588|\r{}\n", "> {}\n\n"}) {
      for (const std::size_t width : {1000U, 45U, 24U}) {
        const std::string dressed =
            each_line(wrapped(text, width, true), [&](std::string_view line, std::size_t number) {
              return fmt::format(fmt::runtime(form), line, number);
            });
        if ((width < 1000 || contains(text, "scratch")) && contains(form, "Loading"))
          continue;  // no bar falls inside one message
        EXPECT_EQ(lead_of(dressed), id) << dressed;
      }
    }
  }
}

TEST(Explain, NeitherABreakInAWordNorStrayBytesNorColourHideAFault) {
  std::mt19937 random(5);
  for (const auto& [text, id] : kCases) {
    std::string spoiled = text;
    for (const char* stray : {"\xff", "\x01", "\x1b[1;31m", "\x1b[K"})
      spoiled.insert(random() % (std::min(spoiled.find('\x1b'), spoiled.size()) + 1), stray);
    EXPECT_EQ(lead_of(std::string(3000, '\0') + spoiled, 1 + random() % 50), id) << spoiled;
    if (!contains(text, "Cma") && !contains(text, "float")) {
      EXPECT_EQ(lead_of(wrapped(text, 40, false)), id) << wrapped(text, 40, false);
    }
  }
}

TEST(Explain, LeadsWithTheCauseAndItsLineAndSetsConsequencesApart) {
  const Explanation found = explain_text(
      "NCCL WARN socketProgress: Connection closed by remote peer a<1>\n\n" + kEnomem +
      "Traceback (most recent call last):\nRuntimeError: NCCL error: unhandled system error\n");
  EXPECT_THAT(story_of(found), ElementsAre("cause reg-mr-enomem", "consequence peer-closed",
                                           "consequence nccl-error"));
  EXPECT_EQ(found.findings[0].line, 3);
  EXPECT_EQ(found.findings[0].evidence + '\n', kEnomem);
  EXPECT_EQ(found.findings[0].certainty, Certainty::undecided);
}

TEST(Explain, ARanksOwnCrashComesBeforeItsEchoOnAnother) {
  const Explanation found = explain_text(
      "[rank1]: Traceback (most recent call last):\n[rank1]:   File \"a.py\", line 3\n"
      "[rank1]: KeyError: 'lr'\nbye\n"
      "[rank0]: NCCL WARN socketProgress: Connection closed by remote peer a<1>\n");
  EXPECT_THAT(story_of(found), ElementsAre("cause unknown-error", "consequence peer-closed"));
  EXPECT_EQ(found.findings[0].line, 3);
  EXPECT_THAT(found.findings[0].context, testing::Contains(HasSubstr("a.py")));
}

TEST(Explain, OfSeveralLaunchesTheLatestThatFailedLeads) {
  const std::string start = "INFO 01-02 03:04:05 vLLM API server version 0.1\n";
  const Explanation found =
      explain_text(start + kEnomem + start + "torch.OutOfMemoryError: CUDA out of memory.\n" +
                   start + "INFO Application startup complete.\n");
  ASSERT_THAT(found.findings, SizeIs(2));
  EXPECT_EQ(std::tuple(found.findings[0].id, found.findings[0].launch, found.findings[0].launches),
            std::tuple(FindingId::cuda_oom, 2, 3));
  EXPECT_EQ(std::tuple(found.findings[1].launch, found.findings[1].is_earlier),
            std::tuple(1, true));
}

TEST(Explain, AWaitIsAFaultOnlyIfTheJobNeverGotPastIt) {
  const std::string wait = "INFO No available shared memory broadcast block found in 60 seconds.\n";
  EXPECT_EQ(lead_of(wait), "collective-timeout");
  EXPECT_EQ(lead_of(wait + "INFO torch.compile takes 90 s in total\n"), "");
  EXPECT_EQ(lead_of(wait + "INFO Avg generation throughput: 31.5 tokens/s\n"), "");
  const std::string later = repeated("INFO cleaning up\n", 50);
  EXPECT_EQ(lead_of("ConnectionError: Failed to connect to GCS within 5 seconds\n" + later),
            "unknown-error");
}

TEST(Explain, AGuessAtTheOomKillerIsNoLackOfMemory) {
  const std::string guess =
      "Some common causes include: (1) the process was killed by the OOM killer\n";
  EXPECT_EQ(lead_of(guess), "unknown-error");
  EXPECT_EQ(lead_of("Call to ibv_reg_mr failed with error Cannot allocate memory\n" + guess),
            "reg-mr-enomem");
  EXPECT_EQ(lead_of(guess + "Out of memory: Killed process 7 (python)\n"), "host-oom");
}

TEST(Explain, UcxsDiagnosticsAreNoFailure) {
  EXPECT_EQ(lead_of("03:04:05 UCX  DIAG  a_call failed: No such device\n"), "");
  EXPECT_EQ(lead_of("03:04:05 UCX  ERROR a_call failed: No such device\n"), "unknown-error");
}

TEST(Explain, ANicsHealthErrorIsAFault) {
  EXPECT_EQ(
      explain_text("mlx5_core 0000:01:00.0: Health issue observed, firmware internal error").health,
      Health::fault);
}

TEST(Explain, ANicsErrorIsAFaultIfTheLogEndsWithIt) {
  for (const char* device : {"mlx5_core 0000:01:00.0", "infiniband rocep1s0f0"}) {
    std::string log = fmt::format("[ 9.000000] {}: a:1:(pid 7): Can't map it\n", device);
    EXPECT_EQ(lead_of(log), "mlx5-error");
    EXPECT_EQ(explain_text(log).health, Health::fault);
    log += repeated("[ 9.000000] usb 1-1: new device\n", 40);
    const Explanation later = explain_text(log);
    ASSERT_THAT(later.findings, SizeIs(1));
    EXPECT_EQ(later.findings[0].severity, Severity::warning);
  }
}

TEST(Explain, AWrappedEchoIsNoCrashOfItsOwn) {
  EXPECT_EQ(lead_of("RuntimeError: [/a/gloo/pair.cc:1]\nConnection closed by peer"), "peer-closed");
  EXPECT_EQ(lead_of("DistBackendError: NCCL error in: a.cpp:1,\nremote process exited or there was "
                    "a network error"),
            "peer-closed");
}

TEST(Explain, AWholeBootsIdleErrorsAccuseNothingAndHideNothing) {
  const std::string boot = "[ 0.000000] Linux version 7.0.0-1 (a@b)\n", at = "Jan 02 03:04:05 a ";
  for (const std::string& idle :
       {std::string("[ 7.000000] wifi: ERROR: no antenna"), at + "kernel: PCI: Fatal: no bus",
        at + "fwupd[7]: ERROR: no TPM", at + "gnome-shell[7]: JS ERROR: TypeError: a is null",
        at + "systemd[1]: fwupd-refresh.service: Main process exited, code=exited, status=1",
        at + "plasmashell[7]: TypeError: a is null", at + "a[7]: Theme parsing error: gtk.css:1:2",
        at + "NetworkManager[7]: cannot read a.conf"}) {
    EXPECT_EQ(lead_of(boot + idle), "") << idle;
    EXPECT_EQ(lead_of(idle), "unknown-error") << idle;
  }
  for (const std::string& failure :
       {std::string("[ 7.000000] nvidia-modeset: ERROR: GPU:0: it hangs"),
        std::string("[ 7.000000] python3[7]: segfault at 0 ip 1"),
        std::string("[ 7.000000] Call trace:"), std::string("ERROR the engine stopped"),
        at + "vllm[7]: ERROR the engine stopped",
        at + "systemd[1]: vllm.service: Failed with result 'timeout'.",
        at + "systemd[1]: vllm.service: Main process exited, code=exited, status=1"})
    EXPECT_EQ(lead_of(boot + failure), "unknown-error") << failure;
  EXPECT_EQ(lead_of(boot + at + "dockerd[7]: " + kEnomem), "reg-mr-enomem");
}

TEST(Explain, ARotatedSyslogsDesktopErrorsAccuseNothing) {
  const std::string at = "Jan 02 03:04:05 a ";
  std::string hours;
  for (int i = 0; i < 100; ++i) hours += at + "systemd[1]: Started a.service.\n";
  const auto lead_amid = [&](const char* line) { return lead_of(hours + at + line + hours); };
  EXPECT_EQ(lead_amid("gnome-shell[7]: JS ERROR: TypeError: a is null\n"), "");
  EXPECT_EQ(lead_amid("systemd[7]: app-a@autostart.service: Failed with result 'a'.\n"), "");
  EXPECT_EQ(lead_amid("gdm_model.py: ValueError: no such shape\n"), "unknown-error");
  EXPECT_EQ(lead_amid("ray[7]: plasma_store.cc:5: Fatal error: no store\n"), "unknown-error");
  EXPECT_EQ(lead_amid("serve[7]: ERROR it stopped\n"), "unknown-error");
  EXPECT_EQ(lead_amid("systemd[7]: serve.service: Failed with result 'a'.\n"), "unknown-error");
}

TEST(Explain, AnotherDriversErrorIsNotTheNicsOrTheGpus) {
  const std::string boot = "[ 0.000000] Linux version 7.0.0-1 (a@b)\n";
  for (const char* healthy :
       {"mlx5_core 0000:01:00.0: firmware version: 28.1", "nvidia: loading out-of-tree module"}) {
    for (const char* other : {"usb 1-1: device descriptor read/64, error -71",
                              "wifi: ERROR: no antenna", "igc eth0: TX timeout detected"}) {
      const std::string log =
          fmt::format("{}[ 7.000000] {}\n[ 7.100000] {}\n", boot, healthy, other);
      EXPECT_EQ(lead_of(log), "") << log;
    }
  }
  const std::string error =
      "[ 7.000000] mlx5_core 0000:01:00.0: poll_health:8:(pid 0): the device has had an error\n";
  for (std::size_t width = 44; width < error.size(); ++width)
    EXPECT_EQ(lead_of(boot + wrapped(error, width, false)), "mlx5-error") << width;
}

TEST(Explain, APcieErrorThatWasCorrectedIsNoFailure) {
  const std::string log = "INFO loading\nINFO step 1\npcieport 0000:00:01.0: AER: ";
  EXPECT_EQ(lead_of(log + "Correctable error message received from 0000:01:00.0"), "");
  EXPECT_EQ(lead_of(log + "Uncorrectable (Fatal) error message received"), "pcie-error");
}

TEST(Explain, WhatUsersAskAServerNeitherAccusesNorForgivesIt) {
  const std::string at = "INFO 01-02 03:04:05 ", crash = "RuntimeError: Unknown recipe\n";
  for (const char* form :
       {"Received request a-1: prompt: '{}', params: SamplingParams(n=1)",
        "Request a-1 details: prompt: \"{}\", prompt_token_ids: [1]",
        "Generated response a-1: output: '{}', output_token_ids: [1]",
        "Receive: obj=GenerateReqInput(text='{}', sampling_params={{}})",
        "Finish: obj=GenerateReqInput(n=1), out={{'text': '{}', 'meta_info': {{"}) {
    const auto logged = [&](const std::string& text) {
      return at + fmt::format(fmt::runtime(form), fmt::format("{:a<2000} {}", "", text));
    };
    const std::string alarming = logged("ERROR KeyError: 7 CUDA out of memory. Tried to allocate");
    EXPECT_EQ(lead_of(alarming), "") << form;
    EXPECT_EQ(lead_of(crash + logged("Application startup complete.")), "unknown-error") << form;
    for (const char* between : {"\n", " "})
      EXPECT_EQ(lead_of(fmt::format("{}{}{}", alarming, between, kEnomem)), "reg-mr-enomem")
          << form;
    EXPECT_EQ(lead_of(alarming.substr(0, 200) + '\n' + kEnomem), "reg-mr-enomem") << form;
  }
}

TEST(Explain, AWarningThatNcclWorksAroundAccusesNothingAndHidesNothing) {
  for (const char* warning : {"Could not find a path for pattern 4, falling back to simple order",
                              "User asked for a minimum of 64 channels, limiting to 32",
                              "CollNet is not supported or fails to initialize, ignoring NCCL_ALGO",
                              "Unable to open /a/topo.xml, not dumping topology.",
                              "maxCTAs 64 is larger than #channels upper limit 32, cap it to 32",
                              "Profiler init failed with error (3). Continue without profiler."}) {
    const std::string log = fmt::format("INFO loading\na:1:1 [0] a.cc:1 NCCL WARN {}\n", warning);
    EXPECT_EQ(lead_of(log), "") << warning;
    EXPECT_EQ(lead_of(log + "a:1:1 [0] a.cc:2 NCCL WARN Something new"), "unknown-error")
        << warning;
  }
}

TEST(Explain, ABenchmarkThatPrintsNoResultHasHung) {
  const std::string head = "# nThread 1 nGpus 1\n#  (B)  (elements)  (us)  (GB/s)  (GB/s)\n";
  const std::string chatter = repeated("a:7:7 [0] NCCL INFO Connected all rings\n", 100);
  for (const std::string& rest : {std::string(), chatter, " 1024 256 float sum -1" + chatter})
    EXPECT_EQ(lead_of(head + rest), "unknown-error") << rest;
  for (const char* row :
       {" 1024 256 half sum -1 20 0.05 0.05 0", " 1024 256 float 0 20 0.05 0.05 0"})
    EXPECT_EQ(lead_of(head + chatter + row), "undetermined") << row;
  for (const char* summary : {"# Out of bounds values : 0 OK", "# Avg bus bandwidth : 20"})
    EXPECT_EQ(lead_of(head + chatter + summary), "") << summary;
  EXPECT_THAT(story_of(explain_text(head + kEnomem)), ElementsAre("cause reg-mr-enomem"));
}

TEST(Explain, WorkThatBeginsAndNeverEndsIsNotClear) {
  const std::string serves = "INFO vLLM API server version 0.20.1\n",
                    ready = "INFO:     Application startup complete.\n";
  const std::string health = repeated("INFO: \"GET /health HTTP/1.1\" 200 OK\n", 50);
  const std::vector<std::array<std::string, 3>> stages = {
      {serves + "INFO Model loading took 20 GiB\n", ready, "the server"},
      {"INFO Initializing a V1 LLM engine\n", "INFO init engine (warmup model) took 9 s\n",
       "the server"},
      {serves + "INFO vLLM is using nccl==2.28.9\n", ready, "NCCL"},
      {"INFO vLLM API server version 0.20.1\rINFO vLLM is using nccl==2.28.9\r", ready, "NCCL"},
      {"NCCL INFO comm 0x1 - Init COMPLETE\nNCCL INFO comm 0x2 - Init START\n",
       "NCCL INFO comm 0x2 - Init COMPLETE\n", "NCCL"},
      {serves + ready + "INFO No available shared memory broadcast block found in 60 seconds\n" +
           health + "INFO Avg generation throughput: 0.0 tokens/s\n",
       "INFO Avg generation throughput: 0.4 tokens/s\n", "vLLM was still waiting"}};
  for (const auto& [begun, end, summary] : stages) {
    const Explanation found = explain_text(begun);
    EXPECT_EQ(found.health, Health::unknown) << begun;
    ASSERT_THAT(story_of(found), ElementsAre("aside undetermined")) << begun;
    EXPECT_THAT(found.findings[0].summary, testing::StartsWith(summary));
    EXPECT_EQ(lead_of(begun + end), "") << begun;
    EXPECT_THAT(story_of(explain_text(begun + kEnomem)), ElementsAre("cause reg-mr-enomem"));
  }
  const Explanation restarted = explain_text(serves + serves + ready);
  EXPECT_EQ(restarted.health, Health::unknown);
  EXPECT_EQ(restarted.findings.at(0).launch, 1);
}

TEST(Explain, LlamaCppIsClearOnceItHasLoadedOrFinishedAndLogsNoError) {
  const std::string loads = "0.00.010.000 I srv    load_model: loading model 'a.gguf'\n",
                    warns = "0.00.020.000 W a: the tuner failed, and the context may overflow\n",
                    serves = loads + "0.09.000.000 I srv  llama_server: model loaded\n";
  EXPECT_EQ(lead_of(loads + warns), "undetermined");
  EXPECT_EQ(lead_of(serves + warns), "");
  EXPECT_EQ(lead_of(serves + "0.09.100.000 E main: the batch is too long\n"), "unknown-error");
  for (const char* frame : {"/a/libggml-base.so(ggml_print_backtrace+0x21c) [0x7f00]\n",
                            "#1  0x7f00 in ggml_print_backtrace () from /a/libggml-base.so\n"})
    EXPECT_EQ(lead_of(serves + frame), "unknown-error") << frame;
  EXPECT_EQ(lead_of(warns), "undetermined");
  EXPECT_EQ(lead_of(warns + "0.09.000.000 I common_perf_print:  total time =  6.38 ms\n"), "");
}

TEST(Explain, LlamaCppEndsNoOtherServersStart) {
  const std::string vllm = "INFO 01-02 03:04:05 non-default args: {'model': 'a/b'}\n";
  for (const char* llama : {"main: model loaded\n", "srv  update_slots: all slots are idle\n"})
    EXPECT_EQ(lead_of(vllm + llama), "undetermined") << llama;
}

TEST(Explain, GeneratingEndsAWaitAndForgivesNoFailure) {
  for (const char* generated :
       {"INFO Avg generation throughput: 3.1 tokens/s\n", "Processed prompts: 100%| | 4/4\n"})
    EXPECT_EQ(lead_of(std::string("INFO start\nRank 1 is dead.\n") + generated), "unknown-error");
}

TEST(Explain, CublasLacksNoMemoryAfterAKernelHasFaulted) {
  const std::string cublas = "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`\n";
  const std::string fault = "RuntimeError: CUDA error: device-side assert triggered\n";
  EXPECT_EQ(lead_of(cublas), "cuda-oom");
  EXPECT_EQ(lead_of(cublas + fault), "cuda-error");
  EXPECT_EQ(lead_of(cublas + "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED\n"), "cuda-oom");
  EXPECT_EQ(lead_of(cublas + "CUDA out of memory. Tried to allocate 2 GiB\n" + fault), "cuda-oom");
}

TEST(Explain, AnInitrdThatWasUnpackedInPartMayStillFindItsRoot) {
  std::string log = "[ 0.800000] Initramfs unpacking failed: invalid magic at start\n";
  EXPECT_EQ(lead_of(log), "no-root");
  log += repeated("[ 2.000000] usb 1-1: new device\n", 40);
  EXPECT_EQ(lead_of(log), "");
  EXPECT_EQ(lead_of(log + "[ 3.000000] VFS: Cannot open root device"), "no-root");
}

TEST(Explain, APanicForLackOfMemoryLeadsWithTheMemory) {
  const Explanation found = explain_text(
      "[890563.635409] Kernel panic - not syncing: System is deadlocked on memory\n"
      "[890563.635410]  out_of_memory+0x1/0x2\n[890563.635411]  f+0x1/0x2 [zfs]\n");
  ASSERT_THAT(story_of(found), ElementsAre("cause host-oom", "cause kernel-oops"));
  EXPECT_EQ(found.findings[1].summary, "the kernel crashed, through the module zfs");
}

TEST(Explain, AHardwareErrorThatWasCorrectedDoesNotSpoilABoot) {
  const auto boot_with = [](const char* severity) {
    return lead_of(
        fmt::format("[ 0.000000] Linux version 7.0.0-1 (a@b)\n"
                    "[ 2.000000] {{1}}[Hardware Error]: Hardware error from APEI Generic Hardware "
                    "Error Source\n"
                    "[ 2.000001] {{1}}[Hardware Error]: event severity: {}\n",
                    severity));
  };
  EXPECT_EQ(boot_with("corrected"), "");
  EXPECT_EQ(boot_with("recoverable"), "unknown-error");
  EXPECT_EQ(boot_with("fatal"), "unknown-error");
}

TEST(Explain, PerftestWithNoResultHasHungWhateverFollows) {
  for (const char* columns : {"BW peak[MiB/sec] BW average[MiB/sec] MsgRate[Mpps]",
                              "BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps] CPU_Util[%]",
                              "t_min[usec] t_max[usec] t_typical[usec]"}) {
    const auto after_head = [&](const char* rest) {
      return lead_of(fmt::format("INFO start\n #bytes  #iterations  {}\n{}", columns, rest));
    };
    for (const char* rest : {"", "^C\n", "^C\nme@a:~$ \n", "INFO still here\n"})
      EXPECT_EQ(after_head(rest), "unknown-error") << columns << rest;
    for (const char* rest : {" 65536  5000  98.10  98.02  0.18\n",
                             "Conflicting CPU frequency values detected: 1.0 != 2.0.\n"
                             " 65536  5000  98.10  98.02  0.18\n^C\n"})
      EXPECT_EQ(after_head(rest), "") << columns << rest;
  }
}

TEST(Explain, AClientThatLeavesSshdIsNoRank) {
  const std::string reset = "[7]: error: kex_exchange_identification: Connection reset by peer";
  EXPECT_EQ(lead_of("Jan 02 03:04:05 a sshd" + reset), "");
  EXPECT_EQ(lead_of("Jan 02 03:04:05 a vllm" + reset), "peer-closed");
}

TEST(Explain, OnlyTheErrorsOfAStopThatWasAskedForAndFinishedAreNoFailure) {
  const std::string asked = "INFO [shutdown] API server: shutdown triggered\n",
                    error = "EngineDeadError: the engine is gone\n",
                    stopped = "INFO:     Application shutdown complete.\n";
  EXPECT_EQ(lead_of(asked + error + stopped), "");
  const std::vector<std::string> failures = {
      error + stopped, asked + error, error + asked + stopped, asked + stopped + error,
      asked + "INFO Initializing a V1 LLM engine\n" + error + stopped};
  for (const std::string& log : failures) EXPECT_EQ(lead_of(log), "unknown-error") << log;
  EXPECT_EQ(lead_of(asked + kEnomem + stopped), "reg-mr-enomem");
}

TEST(Explain, ARestartOrAnotherProgramsReadyLineForgivesNoCrash) {
  const std::string crash = "RuntimeError: Unknown recipe\n",
                    gave_up = "RuntimeError: Engine core initialization failed.\n",
                    ready = "INFO:     Application startup complete.\n",
                    starts = "Local node IP: 192.0.2.1\n", started = "Ray runtime started.\n";
  const std::vector<std::string> failures = {starts + started + crash + starts + started,
                                             crash + started, crash + gave_up + ready,
                                             starts + crash + gave_up + starts + started};
  for (const std::string& log : failures) EXPECT_EQ(lead_of(log), "unknown-error") << log;
  const std::vector<std::string> healthy = {crash + ready, starts + crash + started,
                                            starts + crash + starts + started};
  for (const std::string& log : healthy) EXPECT_EQ(lead_of(log), "") << log;
}

TEST(Explain, RayForgivesOnlyItsOwnTriesToStart) {
  const std::string starts = "Local node IP: 192.0.2.1\n";
  for (const char* job : {"INFO Initializing a V1 LLM engine", "INFO Model loading took 20 GiB",
                          "INFO:     Application startup complete."}) {
    const std::string log =
        fmt::format("{0}{1}\nRuntimeError: Unknown recipe\n{0}Ray runtime started.\n", starts, job);
    EXPECT_EQ(lead_of(log), "unknown-error") << log;
  }
}

TEST(Explain, WhatOnlySlowsAJobDoesNotLeadItsCrash) {
  const std::string sockets = "NCCL INFO Using network Socket\n";
  EXPECT_THAT(story_of(explain_text(sockets + "KeyError: 'lr'\n")),
              ElementsAre("cause unknown-error", "aside socket-fallback"));
  EXPECT_EQ(lead_of(sockets + "ERROR no metrics\n"), "socket-fallback");
}

TEST(Explain, SocketsThatNoChannelUsesAreOnlyANote) {
  const std::string local =
      "NCCL INFO Using network Socket\nNCCL INFO Channel 00 : 1[1] -> 0[0] via SHM/direct/direct\n";
  EXPECT_EQ(explain_text(local).health, Health::clear);
  EXPECT_EQ(explain_text(local + "NCCL INFO Channel 00/0 : 0[0] -> 2[0] [send] via NET/Socket/0\n")
                .health,
            Health::warning);
}

TEST(Explain, SkipsAnUnknownErrorWhoseKeywordAKnownFaultShares) {
  for (const bool skips : {false, true}) {
    std::vector<Sign> signs;
    LogScanner scanner([&](const Hit& hit) { signs.push_back(hit.rule.sign); });
    scanner.skip_unknown_errors(skips);
    // Enough of them to be known by their fingerprint too.
    for (int i = 0; i < 1100; ++i) scanner.feed("the request timed out\n");
    scanner.feed("the launch timed out and was terminated\n");
    scanner.finish();
    EXPECT_EQ(std::ranges::count(signs, Sign(FindingId::unknown_error)), skips ? 0 : 1100);
    EXPECT_EQ(std::ranges::count(signs, Sign(FindingId::cuda_error)), 1);
  }
}

TEST(Explain, AContainersDriverBannerIsAFaultOnlyIfTheJobGotNoFurther) {
  const std::string banner =
      "ERROR: This container was built for NVIDIA Driver Release 590.48 or later, but\n"
      "version 580.1 was detected and compatibility mode is UNAVAILABLE.\n";
  EXPECT_EQ(lead_of(banner), "driver-too-old");
  EXPECT_EQ(lead_of(banner + "INFO:     Application startup complete.\n"), "");
  std::string work = banner;
  for (int step = 0; step < 40; ++step) work += "INFO one more step\n";
  EXPECT_EQ(lead_of(work), "");
  EXPECT_EQ(lead_of(work + "CUDA error: device-side assert triggered\n"), "cuda-error");
}

TEST(Explain, WhatAServersClientsSendIsNotItsFailure) {
  const std::string ready = "INFO:     Application startup complete.\n",
                    refusal =
                        "(APIServer pid=7) Traceback (most recent call last):\n"
                        "(APIServer pid=7) ValueError: The maximum context length is 9.\n",
                    prompt = "INFO request: " + std::string(2000, 'a');
  EXPECT_EQ(lead_of(ready + refusal), "");
  EXPECT_EQ(lead_of(refusal), "unknown-error");
  EXPECT_EQ(lead_of(ready + refusal + "EngineDeadError: it is gone"), "unknown-error");
  EXPECT_EQ(lead_of(ready + prompt + " and he failed to sing\nINFO done"), "");
  EXPECT_EQ(lead_of(ready + prompt + " Segmentation fault\nINFO done"), "unknown-error");
}

TEST(Explain, AHarmlessLineExcusesItsOtherMildWordsButNoCrash) {
  const std::string line = "ERROR 01-02 03:04:05 Cannot use FA version 2: Unable to load it";
  EXPECT_EQ(lead_of(line), "");
  EXPECT_EQ(lead_of(line + " Segmentation fault"), "unknown-error");
}

TEST(Explain, IsNoSurerOfKhoThanTheTextAllows) {
  const Explanation both = explain_text(kEnomem + kKhoOn);
  EXPECT_THAT(story_of(both), ElementsAre("cause kho-active", "consequence reg-mr-enomem"));
  EXPECT_EQ(both.findings[0].certainty, Certainty::likely);
  EXPECT_EQ(explain_text(kEnomem + kKhoOn + "max locked memory (kbytes, -l) unlimited")
                .findings[0]
                .certainty,
            Certainty::certain);
  EXPECT_EQ(
      explain_text(kEnomem + kKhoOn + "max locked memory (kbytes, -l) 64").findings[0].certainty,
      Certainty::possible);
  EXPECT_THAT(story_of(explain_text(kKhoOn + "NVRM: Xid (PCI:000f:01:00): 31, a")),
              ElementsAre("cause xid", "aside kho-active"));
  EXPECT_THAT(explain_text(kEnomem + "BOOT_IMAGE=/a ro kho=off").ruled_out,
              ElementsAre(HasSubstr("KHO")));
}

TEST(Explain, AFloodIsCountedAndHidesNothingAfterIt) {
  for (const char* end : {"\n", " "}) {
    std::string flood;
    for (int i = 0; i < 5000; ++i)
      flood += fmt::format("a:{}:1 [0] {}{}", i,
                           completion("status=5 opcode=0 len=0 vendor err 249"), end);
    const Explanation found =
        explain_text(flood + completion("status=9 opcode=0 len=0 vendor err 138"), 4096);
    EXPECT_EQ(name_of(found.findings.at(0).id), "remote-invalid-request");
    EXPECT_EQ(found.findings.at(1).count, *end == '\n' ? 5000 : 1);
    EXPECT_LT(found.findings.at(1).evidence.size(), 600);
  }
}

TEST(Explain, TheCommandTakesSeveralFilesGzipAndStdinAndCallsNothingUnreadHealthy) {
  const TempDir home;
  ArchiveWriter packed(home / "meminfo.gz", ArchiveWriter::Format::gzip);
  packed.add_text("meminfo", kKhoOn);
  packed.close();
  Child piped(krepro_command(home, {"explain", "--json", "-", home / "meminfo.gz"}));
  piped.send(kEnomem);
  piped.flush(after(1min));
  piped.close_input();
  EXPECT_EQ(piped.wait(after(1min)).value().code, 1);
  const Json findings = parse_json(piped.output()).at("findings");
  EXPECT_EQ(findings.at(0).at("id"), "kho-active");
  EXPECT_EQ(findings.at(1).at("source"), "stdin");

  const auto code_for = [&](const std::string& text) {
    return exit_code(run_krepro(home, {"explain", home.write("log", text)}));
  };
  EXPECT_EQ(code_for("03:04:05 INFO all is well\n"), 0);
  EXPECT_EQ(code_for("Dear all, my job fell over\n"), 3);
  EXPECT_EQ(code_for("Segmentation fault\n"), 3);
  EXPECT_EQ(code_for(""), 3);
  run_command({{"sh", "-c", R"(seq 300000 | gzip | head -c 300000 >"$0")", home / "cut.gz"}}, 1min);
  EXPECT_EQ(exit_code(run_krepro(home, {"explain", home / "cut.gz"})), 3);
}

}  // namespace
}  // namespace krepro
