#include "collectors/boot/cmdline.hpp"
#include "collectors/snapshot.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

using namespace std::string_literals;

class Collectors : public testing::Test {
 protected:
  TempDir node;
  Root root{node.path()};
};

TEST_F(Collectors, AnAbsentCmaTotalIsNotZero) {
  node.write("/proc/meminfo",
             "MemTotal:  127600000 kB\nActive(anon):  12 kB\nHugePages_Total: 0\n");
  EXPECT_EQ(collect_memory(root).kib("MemTotal"), 127'600'000);
  EXPECT_EQ(collect_memory(root).kib("Active(anon)"), 12);
  EXPECT_EQ(collect_memory(root).kib("CmaTotal"), std::nullopt);
  node.write("/proc/meminfo", "CmaTotal:  0 kB\n");
  EXPECT_EQ(collect_memory(root).kib("CmaTotal"), 0);
}

TEST_F(Collectors, ReadsTheAllocatorsState) {
  node.write("/proc/vmstat", "nr_dirty 9\nnr_foll_pin_acquired 40\npgmigrate_fail 256\n");
  node.write("/proc/buddyinfo",
             "Node 0, zone      DMA      1      2 \nNode 1, zone   Normal  30  4 \n");
  node.write("/sys/kernel/debug/kho/out/scratch_len", "0x400000\n0x0\n0x140000000\n");
  node.write("/proc/pagetypeinfo", R"(Page block order: 9
Pages per block:  512

Free pages count per migrate type at order       0      1      2
Node    0, zone      DMA, type          CMA      1      1      1
Node    0, zone   Normal, type          CMA >100000      0      2

Number of blocks type     Unmovable      Movable          CMA
Node 0, zone      DMA            1           20            3
Node 0, zone   Normal           10          200           30

Number of mixed blocks    Unmovable      Movable          CMA
Node 0, zone   Normal            5            5            5
)");
  const MemoryState memory = collect_memory(root);
  EXPECT_EQ(memory.vmstat.value,
            (NamedCounts{{"nr_foll_pin_acquired", 40}, {"pgmigrate_fail", 256}}));
  EXPECT_EQ(memory.buddyinfo.value.value().at(1).zone, "Normal");
  EXPECT_THAT(memory.buddyinfo.value->at(1).by_order, ElementsAre(30, 4));
  EXPECT_EQ(memory.pagetypeinfo.value.value().pages_per_block, 512);
  EXPECT_EQ(memory.pagetypeinfo.value->blocks.at("CMA"), 33);
  EXPECT_EQ(memory.pagetypeinfo.value->free_pages.at("CMA"), 100'015);
  EXPECT_THAT(memory.kho_scratch_bytes.value.value(), ElementsAre(4 * kMiB, 0, 5 * kGiB));
}

TEST_F(Collectors, WhatCannotBeReadHasItsReasonAndStopsNothing) {
  node.write("/proc/meminfo", "MemTotal: lots kB\n");
  KernelLog log(root);
  const NodeState state = inspect_node(root, log);
  EXPECT_THAT(state.snapshot.memory.meminfo.unavailable, HasSubstr("found 'lots'"));
  EXPECT_THAT(state.snapshot.memory.pagetypeinfo.unavailable,
              HasSubstr("pagetypeinfo: No such file"));
  EXPECT_THAT(state.snapshot.tracker.unavailable, HasSubstr("running node"));
  EXPECT_THAT(state.kernel_log.unavailable, HasSubstr("kmsg: No such file"));
  EXPECT_FALSE(state.identity.driver.value);
  EXPECT_FALSE(state.identity.gpus.value);
}

TEST_F(Collectors, RootInAUserNamespaceIsNotExemptFromMemlock) {
  node.write("/proc/self/limits", "Max locked memory         8388608    unlimited      bytes\n");
  node.write("/proc/self/status", "Name:\tx\nCapEff:\t0000000000004000\n");
  node.write("/proc/self/uid_map", "         0          0 4294967295\n");
  EXPECT_EQ(collect_memlock(root).value.value().limit_bytes, 8 * kMiB);
  EXPECT_TRUE(collect_memlock(root).value.value().exempt);
  node.write("/proc/self/uid_map", "         0       1000          1\n");
  EXPECT_FALSE(collect_memlock(root).value.value().exempt);
}

TEST_F(Collectors, ReadsPortsGidsMtuAndFirmware) {
  const fs::path port = "/sys/class/infiniband/rocep1s0f0/ports/1";
  node.write("/sys/class/infiniband/rocep1s0f0/fw_ver", "28.45.4028\n");
  node.write("/sys/class/net/enp1s0f0np0/mtu", "9000\n");
  node.write(port / "state", "4: ACTIVE\n");
  node.write(port / "link_layer", "Ethernet\n");
  node.write(port / "gids/0", "0000:0000:0000:0000:0000:0000:0000:0000\n");
  node.write(port / "gids/5", "0000:0000:0000:0000:0000:ffff:c000:0207\n");
  node.write(port / "gid_attrs/types/5", "RoCE v2\n");
  node.write(port / "gid_attrs/ndevs/5", "enp1s0f0np0\n");
  const RdmaDevice device = collect_rdma_devices(root).value.value().at(0);
  EXPECT_EQ(device.firmware.value, "28.45.4028");
  EXPECT_EQ(device.ports.at(0).state, "ACTIVE");
  EXPECT_EQ(device.ports[0].mtu.value, 9000);
  ASSERT_THAT(device.ports[0].gids, SizeIs(1));
  EXPECT_EQ(device.ports[0].gids[0].index, 5);
  EXPECT_EQ(device.ports[0].gids[0].type, "RoCE v2");
}

TEST_F(Collectors, IdentifiesTheKernelDriverAndGpu) {
  node.write("/proc/sys/kernel/osrelease", "7.0.0-1019-nvidia-64k\n");
  node.write("/proc/version_signature", "Ubuntu 7.0.0-1019.19~24.04.2-nvidia-64k 7.0.9\n");
  node.write("/boot/config-7.0.0-1019-nvidia-64k", "CONFIG_CMA=y\n");
  node.write("/etc/os-release", "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 24.04.3 LTS\"\n");
  node.write("/sys/kernel/notes",
             "\6\0\0\0\1\0\0\0\3\0\0\0Linux\0\0\0\1\0\0\0"
             "\4\0\0\0\3\0\0\0\3\0\0\0GNU\0\xab\x01\xef\0"s);
  node.write("/proc/driver/nvidia/version",
             "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  580.173.02  Release Build\n"
             "GCC version:  gcc version 13.3.0\n");
  for (const auto& [address, type] :
       {std::pair{"000f:00:00.0", "0x060400"}, {"000f:01:00.0", "0x030000"}}) {
    node.write("/sys/bus/pci/devices/"s + address + "/vendor", "0x10de\n");
    node.write("/sys/bus/pci/devices/"s + address + "/class", type);
  }
  const Identity identity = collect_identity(root);
  EXPECT_EQ(identity.package_version.value, "7.0.0-1019.19~24.04.2");
  EXPECT_EQ(identity.build_id.value, "ab01ef");
  EXPECT_EQ(identity.os.value, "Ubuntu 24.04.3 LTS");
  EXPECT_EQ(identity.driver.value, "580.173.02");
  EXPECT_THAT(identity.gpus.value.value(), ElementsAre("000f:01:00.0"));
  EXPECT_EQ(collect_kernel_config(root).value, "CONFIG_CMA=y\n");
}

TEST_F(Collectors, TheKernelLogGivesEachLineOnceAndOnlyTheKernels) {
  const std::string first =
      "6,1,1500000,-;booted; really\n SUBSYSTEM=pci\n12,2,1600000,-;Oops: from a user\n";
  node.write("/dev/kmsg", first);
  KernelLog log(root);
  EXPECT_EQ(format_log(log.poll()), "[    1.500000] booted; really\n");
  EXPECT_THAT(log.poll(), IsEmpty());
  node.write("/dev/kmsg", first + "3,3,2000001,-,caller=T1;later\n");
  EXPECT_EQ(format_log(log.poll()), "[    2.000001] later\n");
}

TEST(Journald, EntriesGiveTextTimeAndCursor) {
  std::string cursor;
  const LogLines lines = parse_journal(
      R"({"__CURSOR":"s=1","__MONOTONIC_TIMESTAMP":"5000000","MESSAGE":"NVRM: hello"}
{"MESSAGE":[104,105],"__MONOTONIC_TIMESTAMP":"6000000","__CURSOR":"s=2"}
)",
      cursor);
  EXPECT_EQ(format_log(lines), "[    5.000000] NVRM: hello\n[    6.000000] hi\n");
  EXPECT_EQ(cursor, "s=2");
}

TEST(Cmdline, BooleansFollowTheKernelsRules) {
  const std::vector<std::pair<const char*, std::optional<bool>>> cases = {
      {"kho=off", false},       {"kho=0", false},          {"kho=N", false},
      {"kho=disable", false},   {"\"kho=off\"", false},    {"kho=\"off\"", false},
      {"kho=off kho=on", true}, {"kho=1 kho=maybe", true}, {"kho", {}},
      {"kho_scratch=10%", {}},  {"quiet -- kho=off", {}},  {"x=\"a kho=off\"", {}}};
  for (const auto& [cmdline, expected] : cases) {
    EXPECT_EQ(boolean_argument(cmdline, "kho"), expected) << cmdline;
  }
}

TEST(Cmdline, TwoLinesAreAlikeInAnArgumentOfAnyKind) {
  EXPECT_TRUE(sets_alike("kho=off", "quiet kho=on kho=off", "kho=off splash"));
  EXPECT_TRUE(sets_alike("cma=1G", "quiet", "splash"));
  EXPECT_FALSE(sets_alike("cma=1G", "cma=2G", "cma=4G"));
  EXPECT_FALSE(sets_alike("nosmt", "nosmt", "quiet"));
  EXPECT_FALSE(sets_alike("kho=off nosmt", "kho=off nosmt", "kho=off"));
  EXPECT_FALSE(sets_alike("", "quiet", "quiet"));
}

}  // namespace
}  // namespace krepro
