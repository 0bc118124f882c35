// What krepro concludes of real machines before and after it reboots them.
#include "nodes/ssh/crash_signs.hpp"
#include "nodes/ssh/dependence.hpp"
#include "nodes/ssh/gpu_users.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

NodeFault restart_with(const CrashTraces& traces) {
  return weigh_restart({FaultKind::reset, "a restarted"}, find_crash_sign(traces));
}

TEST(CrashSigns, ARestartAccusesTheKernelOnlyWithOne) {
  const NodeFault power_cut =
      restart_with({"0\n", "PStore console-ramoops-0 moved to /var/lib/systemd/pstore\n",
                    "NVRM: Xid (PCI:0): 31, a program's own fault\n"});
  EXPECT_FALSE(power_cut.blames_kernel());
  EXPECT_TRUE(power_cut.went_silent);
  EXPECT_THAT(power_cut.detail, HasSubstr("may have lost power"));
  for (const CrashTraces& traces : std::vector<CrashTraces>{
           {"0\n32\n", "", ""},
           {"", "PStore dmesg-efi_pstore-17 moved to /var/lib/systemd/pstore/17\n", ""},
           {"", "", "usb 1-1: new device\nwatchdog: BUG: soft lockup - CPU#1 stuck\n"}})
    EXPECT_EQ(restart_with(traces).kind, FaultKind::reset);
}

TEST(Dependence, OnlyAHardMountFromANeighbourCounts) {
  const std::string mounts =
      "/dev/vda / ext4 rw 0 0\n"
      "nas:/a /nas nfs4 rw,hard,clientaddr=10.0.0.2,addr=10.0.0.20 0 0\n"
      "b:/b /soft nfs rw,soft,addr=10.0.0.2 0 0\n";
  EXPECT_EQ(find_hard_mount(mounts, {"10.0.0.2/24"}), std::nullopt);
  EXPECT_EQ(
      find_hard_mount(mounts + "b:/m /models nfs4 rw,hard,addr=10.0.0.2 0 0\n", {"10.0.0.2/24"}),
      "/models");
}

TEST(Dependence, ALoginOverTheFabricIsRefusedWhereThereIsAnotherWay) {
  EXPECT_EQ(judge_login_route("a", {"eth0", "eth0", {"cx0"}}), std::nullopt);
  EXPECT_THAT(error_from([] {
                judge_login_route("a", {"cx0", "eth0", {"cx0"}});
              }),
              HasSubstr("its address on eth0"));
  EXPECT_THAT(judge_login_route("a", {"cx0", "", {"cx0"}}).value(), HasSubstr("an RDMA port"));
}

/// This machine as a node, with an nvidia-smi of our own.
class LocalFleet : public testing::Test {
 protected:
  void list_on_gpu(const std::string& lines) const {
    fs::permissions(folder.write("nvidia-smi", "#!/bin/sh\nprintf '" + lines + "'"),
                    fs::perms::owner_all);
  }

  TempDir folder;
  VariableForNow path{"PATH", folder.path().string() + ':' + std::getenv("PATH")};
  Fleet fleet{{.nodes = {"local"}, .after = "echo no such container >&2; exit 7"}};
};

TEST_F(LocalFleet, TheDesktopIsNoWorkload) {
  const std::string desktop = "7, /usr/libexec/gnome-remote-desktop-daemon\n";
  list_on_gpu(desktop);
  fleet.connect();
  EXPECT_EQ(find_gpu_user(fleet.hosts().front(), {}), std::nullopt);
  list_on_gpu("42, vllm\n" + desktop);
  EXPECT_THAT(error_from([&] { fleet.clear_workloads(); }), HasSubstr("process 42, vllm"));
}

TEST(GpuUsers, OwnersCanListMoreOfTheDesktopAndOurOwnStuckTestIsNoWorkload) {
  EXPECT_EQ(first_gpu_user("krepro-gpu-user 7, /usr/bin/sunshine", {}), std::nullopt);
  const std::string obs = "krepro-gpu-user 8, /usr/bin/obs";
  EXPECT_EQ(first_gpu_user(obs, {}), "8, /usr/bin/obs");
  EXPECT_EQ(first_gpu_user(obs, {.desktop_programs = {"obs"}}), std::nullopt);
  const std::string stuck = "krepro-gpu-user 9, /home/a/.cache/krepro/copies/12ab/allreduce";
  EXPECT_EQ(first_gpu_user(stuck + '\n' + obs, {}, true), "8, /usr/bin/obs");
  EXPECT_THAT(first_gpu_user(stuck, {}).value(), HasSubstr("allreduce"));
}

TEST_F(LocalFleet, AFailedAfterCommandIsLoud) {
  EXPECT_THAT([&] { fleet.restart_workloads(fleet.all()); },
              testing::ThrowsMessage<WorkloadDown>(HasSubstr("exit code 7: no such container")));
}

}  // namespace
}  // namespace krepro
