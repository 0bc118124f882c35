#include "diagnosis/logs/log_reader.hpp"
#include "diagnosis/node/node_rules.hpp"
#include "diagnosis/regressions/regression.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

Exposure diagnose_kho(const NodeState& node) { return observe_regressions(node).at("kho"); }

constexpr const char* kBuiltIn = "CONFIG_CMA=y\nCONFIG_KEXEC_HANDOVER=y\n";
constexpr const char* kOnByDefault =
    "CONFIG_KEXEC_HANDOVER=y\nCONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y\n";

/// A Spark as an ordinary user sees it.
NodeState spark(const char* config, const char* cmdline, std::int64_t cma_total,
                std::int64_t cma_free) {
  NodeState node;
  if (config != nullptr) node.kernel_config.value = config;
  node.identity.cmdline.value = cmdline;
  node.identity.page_size.value = 4096;
  node.kernel_log.value.emplace();
  node.snapshot.memory.meminfo.value = {{"MemTotal", 127'600'000},
                                        {"MemFree", 120'000'000},
                                        {"CmaTotal", cma_total},
                                        {"CmaFree", cma_free}};
  node.snapshot.memlock.value.emplace();
  node.snapshot.rdma_devices.value.emplace(1);
  return node;
}

std::vector<std::string> ids_of(const NodeState& node) {
  std::vector<std::string> ids;
  for (const Finding& finding : diagnose_node(node, 8)) ids.push_back(name_of(finding.id));
  return ids;
}

TEST(Kho, MoreCmaFreeThanTotalProvesItWhateverElseSays) {
  const Exposure kho = diagnose_kho(spark(kBuiltIn, "kho=off", 0, 77'000));
  EXPECT_EQ(kho.state, FeatureState::on);
  EXPECT_FALSE(kho.inferred);
}

TEST(Kho, WithCmaDrainedItIsInferredFromTheSettings) {
  EXPECT_EQ(diagnose_kho(spark(kOnByDefault, "quiet", 0, 0)).state, FeatureState::on);
  EXPECT_TRUE(diagnose_kho(spark(kOnByDefault, "quiet", 0, 0)).inferred);
  EXPECT_EQ(diagnose_kho(spark(kOnByDefault, "kho=n", 0, 0)).state, FeatureState::off);
  EXPECT_EQ(diagnose_kho(spark(kBuiltIn, "quiet", 0, 0)).state, FeatureState::off);
  EXPECT_EQ(diagnose_kho(spark(kBuiltIn, "kho=off kho=on", 0, 0)).state, FeatureState::on);
  EXPECT_EQ(diagnose_kho(spark("CONFIG_CMA=y\n", "kho=on", 0, 0)).state, FeatureState::off);
}

TEST(Kho, WithNothingToGoOnItIsUnknownRatherThanOff) {
  EXPECT_EQ(diagnose_kho(spark(nullptr, "quiet", 0, 0)).state, FeatureState::unknown);
  EXPECT_EQ(diagnose_kho(spark("", "quiet", 0, 0)).state, FeatureState::unknown);
}

TEST(Kho, RootCanSeeItInDebugfsOrPagetypeinfo) {
  NodeState node = spark(nullptr, "", 131'072, 0);
  node.snapshot.memory.pagetypeinfo.value = PageTypes{512, {{"CMA", 64}}, {}};
  EXPECT_EQ(diagnose_kho(node).state, FeatureState::off);
  node.snapshot.memory.pagetypeinfo.value->blocks["CMA"] = 4800;
  EXPECT_THAT(diagnose_kho(node).evidence, HasSubstr("9.2G of CMA beyond"));
  node.snapshot.memory.kho_scratch_bytes.value = {1 << 30, 1 << 30};
  EXPECT_THAT(diagnose_kho(node).evidence, HasSubstr("2G of KHO scratch"));
}

TEST(Kho, ZoneinfoTellsDrainedScratchFromAKernelThatLendsNone) {
  NodeState node = spark(kOnByDefault, "", 131'072, 0);
  node.snapshot.memory.zone_cma_pages.value = 2'400'000;
  EXPECT_EQ(diagnose_kho(node).figure("lent_kib"), 9'600'000 - 131'072);
  EXPECT_THAT(ids_of(node), ElementsAre("kho-active"));
  node.snapshot.memory.zone_cma_pages.value = 131'072 / 4;
  EXPECT_EQ(diagnose_kho(node).state, FeatureState::unknown) << "it may have turned itself off";
  node.kernel_log.value->push_back({{}, "Kernel command line: quiet"});
  EXPECT_EQ(diagnose_kho(node).state, FeatureState::on);
  EXPECT_THAT(ids_of(node), IsEmpty());
}

TEST(Kho, AFailureToReserveMeansThatItIsOff) {
  NodeState node = spark(kOnByDefault, "cma=128M", 131'072, 70'000);
  node.kernel_log.value->push_back({{}, "KHO: Failed to reserve global scratch buffer"});
  EXPECT_THAT(ids_of(node), ElementsAre("kho-disabled"));
}

TEST(NodeRules, AHealthySparkRaisesNothing) {
  EXPECT_THAT(ids_of(spark(kBuiltIn, "quiet", 131'072, 70'000)), IsEmpty());
  EXPECT_THAT(ids_of(spark(kOnByDefault, "kho=off", 0, 0)), IsEmpty());
}

TEST(NodeRules, ALargeOrdinaryPoolIsNotBlamedOnKho) {
  EXPECT_THAT(ids_of(spark(kBuiltIn, "cma=8G", 8 << 20, 8 << 20)), ElementsAre("large-cma-pool"));
}

TEST(NodeRules, AMemlockLimitMattersUnlessExempt) {
  NodeState node = spark(kBuiltIn, "", 0, 0);
  node.snapshot.memlock.value = Memlock{8 << 20, false};
  EXPECT_THAT(ids_of(node), ElementsAre("memlock-limit"));
  node.snapshot.memlock.value->exempt = true;
  EXPECT_THAT(ids_of(node), IsEmpty());
}

TEST(NodeRules, TheGravestFindingComesFirst) {
  NodeState node = spark(kOnByDefault, "", 0, 500);
  node.kernel_log = {std::nullopt, "denied"};
  (*node.snapshot.memory.meminfo.value)["MemFree"] = 1000;
  EXPECT_THAT(ids_of(node), ElementsAre("kho-active", "not-idle", "kernel-log-unreadable"));
}

TEST(LogRules, EachKindOfLineHasItsFinding) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"NVRM: Xid (PCI:000f:01:00): 31, pid=7, name=python, MMU Fault", "xid"},
      {"NVRM: Xid (PCI:0000:3b:00 GPU-I:01): 43, stopped", "xid"},
      {"NVRM: nvAssertOkFailedNoLog: Assertion failed: Out of memory [NV_ERR_NO_MEMORY]",
       "nvrm-no-memory"},
      {"NVRM: API mismatch: the client has the version 1", "driver-mismatch"},
      {"NVRM: RmInitAdapter failed! (0x1:0x2:3)", "gpu-lost"},
      {"Oops: 0002 [#1] SMP", "kernel-oops"},
      {"Internal error: Oops - BUG: 00000000f2000800 [#1]", "kernel-oops"},
      {"Out of memory: Killed process 9 (a) total-vm:1kB", "host-oom"},
      {"Memory cgroup out of memory: Killed process 9 (a)", "host-oom"},
      {"mlx5_core 0000:01:00.0: CREATE_MKEY(0x200) failed, status limits exceeded(0x8)",
       "mkey-exhausted"},
      {"infiniband mlx5_1: create_mkey_warn:1:(pid 0): async reg mr failed. status -12",
       "mlx5-error"},
      {"Internal error: Oops: 0000000096000004 [#1] SMP", "kernel-oops"},
      {"Unable to handle kernel paging request at virtual address 0", "kernel-oops"},
      {"BUG: kernel NULL pointer dereference, address: 0", "kernel-oops"},
      {"watchdog: BUG: soft lockup - CPU#3 stuck for 26s!", "kernel-stall"},
      {"WARNING: CPU: 1 PID: 2 at mm/gup.c:3 f+0x0/0x1", "kernel-warning"},
      {"WARNING: mm/gup.c:3 at f+0x0/0x1, CPU#1: a/2", "kernel-warning"},
      {"Malformed early option 'kho'", "argument-ignored"},
      {"NVRM: loading NVIDIA UNIX Open Kernel Module for aarch64  580.142", "none"},
      {"mlx5_core 0000:01:00.0: Detected insufficient power on the PCIe slot (27W).", "none"},
      {"mlx5_core 0000:01:00.0: firmware version: 28.45.4028", "none"},
      {"pstore: Using crash dump compression; ramoops attached", "none"},
      {"Unknown kernel command line parameters \"splash\", will be passed to user space.", "none"}};
  for (const auto& [line, id] : cases) {
    const Findings found = diagnose_log({{{}, line}});
    EXPECT_EQ(found.empty() ? "none" : name_of(found[0].id), id) << line;
  }
}

TEST(LogRules, RepeatsAreCountedUnderTheFirst) {
  const Findings findings = diagnose_log({{{}, "oom-kill: one"}, {{}, "oom-kill: two"}});
  ASSERT_THAT(findings, SizeIs(1));
  EXPECT_EQ(findings[0].count, 2);
  EXPECT_EQ(findings[0].evidence, "oom-kill: one");
}

}  // namespace
}  // namespace krepro
