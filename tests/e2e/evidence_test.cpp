// Snapshots, the tracker, the kernel log and the bundle.
#include "planners/runs/run_record.hpp"
#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

TEST(Evidence, AFailureComesWithItsCountersSnapshotsAndLogLines) {
  const GuestRun run("[reg-mr]\nbuffers = ['plain', 'held']", {"--qemu", kho_on_kernel()});
  const Json failure = run.cell().test("held", "ballast").at("first_failure");
  EXPECT_EQ(failure.at("stage"), "register");
  EXPECT_EQ(failure.at("error_number"), ENOMEM);
  EXPECT_GT(failure.at("after").at("pgmigrate_fail"), failure.at("before").at("pgmigrate_fail"));

  std::vector<std::string> moments;
  const Json snapshots = run.snapshots(1);
  for (const Json& each : snapshots) {
    moments.push_back(each.at("moment"));
    for (const auto& [name, reading] : each.at("snapshot").at("memory").items()) {
      EXPECT_EQ(reading.at("unavailable"), "") << name;
    }
  }
  EXPECT_THAT(moments, ElementsAre("before", "after", "before", "first-failure", "after"));
  const auto shmem = [&](std::size_t i) {
    return snapshots.at(i).at("/snapshot/memory/meminfo/value/Shmem"_json_pointer).get<int>();
  };
  EXPECT_GT(shmem(3), shmem(2) + 512) << "the failed buffer is still there";

  // Soft-RoCE logs each refusal, so every failed trial has that line and no other trial does.
  const RunRecord record = read_journal(run.folder() / "journal.jsonl");
  for (const Batch& batch : record.history.visits().at(0).tests.at(1).nodes.at(0).batches) {
    const auto refusals = [](const Trial& trial) {
      return std::ranges::count_if(
          trial.kernel_log, [](const LogLine& line) { return contains(line.text, "err = -12"); });
    };
    // In all, since an emulated clock can tick more slowly than a call.
    std::chrono::microseconds in_calls{};
    for (const Trial& trial : batch.trials) in_calls += trial.latency_us;
    EXPECT_GT(in_calls, 0us);
    EXPECT_LT(in_calls, batch.trials.back().ended_us - batch.trials.front().began_us);
    // The kernel stops logging them after ten in five seconds.
    for (std::size_t i = 0; i < 5; ++i) {
      EXPECT_EQ(refusals(batch.trials.at(i)), batch.tested.buffer == BufferKind::held ? 1 : 0);
    }
  }
}

TEST(Evidence, TheTrackerAgreesWithIproute2) {
  QemuSettings settings;
  settings.files = {kLeakLibrary};
  Shell guest(kho_on_kernel(), "", settings);
  // Enough regions for the dump to span several datagrams; it then waits for a byte that never
  // comes.
  const Finished started = guest.run(
      "setsid sh -c '(head -c 1000 /dev/zero; sleep 999) | "
      "LD_PRELOAD=/opt/files/libleak_regions.so "
      "reg-mr --steps --pressure none --buffer plain --size 8K --trials 1000 >/tmp/out 2>&1 &'; "
      "until [ \"$(grep -c outcome /tmp/out)\" = 1000 ]; do sleep 0.2; done");
  ASSERT_TRUE(started.succeeded()) << started.describe();

  const TrackedDevice ours = guest.node().inspect().snapshot.tracker.value.value().at(0);
  Json totals = parse_json(guest.run("rdma -j resource show").output).at(0);
  EXPECT_EQ(ours.name, totals.at("ifname"));
  EXPECT_EQ(ours.index, totals.at("ifindex"));
  totals.erase("ifname");
  totals.erase("ifindex");
  EXPECT_EQ(ours.totals, totals.get<decltype(ours.totals)>());
  EXPECT_EQ(ours.totals.at("mr"), 1000U);

  Json regions = parse_json(guest.run("rdma -j resource show mr").output);
  ASSERT_EQ(ours.regions.size(), regions.size());
  for (std::size_t i = 0; i < regions.size(); ++i) {
    ASSERT_EQ(ours.regions[i].number, regions[i].at("mrn"));
    ASSERT_EQ(ours.regions[i].length, regions[i].at("mrlen"));
    ASSERT_EQ(ours.regions[i].thread.value(), regions[i].at("pid"));
  }
}

TEST(Evidence, RegionsLeftBehindAreReportedAsALeak) {
  const GuestRun run(with_setup("echo /opt/files/libleak_regions.so >/etc/ld.so.preload",
                                "files = " + Json(kLeakLibrary).dump()),
                     {"--qemu", kho_off_kernel(), "--trials", "3"});
  EXPECT_THAT(run.cell().findings(), ElementsAre("region-leak"));
  EXPECT_THAT(run.cell().json.at("findings").at(0).at("evidence"), HasSubstr("3 regions of 3M"));
}

TEST(Evidence, TheBundleIsWholeAndItsReproducerFailsByItself) {
  const GuestRun run("", {"--qemu", kho_on_kernel(), "--cmdline", "", "--cmdline", "kho=off"});
  const TempDir vendor;
  const Finished report = run_krepro(
      run.home(), {"report", "latest", "--json", "--no-mask", "--out", run.home().path()});
  const std::string bundle = parse_json(report.output).at("bundle");
  const Finished built = run_command(
      {{"sh", "-ec",
        R"(cd "$0"; tar -xzf "$1" --strip-components=1; sha256sum --quiet -c SHA256SUMS; repro/build.sh)",
        vendor.path(), bundle}},
      10min);
  ASSERT_TRUE(built.succeeded()) << built.describe();
  for (const char* file : {"console.log", "kernel-boot.log", "kernel-test-1.log", "kernel.config",
                           "snapshots-test-1.json", "state.json"}) {
    EXPECT_THAT(read_file(vendor / "SHA256SUMS"),
                HasSubstr(std::string("visits/1/node-0/") + file));
  }
  EXPECT_EQ(parse_json(read_file(vendor / "results.json")).at("cells").at(0), run.cell(0).json);
  EXPECT_EQ(exit_code(run_krepro(vendor, {"report", vendor.path(), "--out", vendor / "again"})), 0);

  const std::string summary = read_file(vendor / "summary.md");
  EXPECT_THAT(summary, testing::StartsWith("# REGRESSION: ibv_reg_mr_iova2 fails with ENOMEM"));
  const std::string command(
      split_lines(std::string_view(summary).substr(summary.find("./reg-mr "))).front());
  QemuSettings settings;
  settings.files = {vendor / "repro/reg-mr"};
  const Finished bad = Shell(kho_on_kernel(), "", settings).run("cd /opt/files && " + command);
  EXPECT_EQ(exit_code(bad), 1);
  EXPECT_THAT(bad.output, AllOf(HasSubstr("plain 1M: pass"),
                                HasSubstr("held 1M: FAIL  20/20 failed; ibv_reg_mr_iova2: ENOMEM"),
                                HasSubstr("CmaTotal 0 kB")));
  EXPECT_EQ(
      exit_code(Shell(kho_on_kernel(), "kho=off", settings).run("cd /opt/files && " + command)), 0);
}

TEST(Evidence, WithNoArgumentsKreproTestsTheMachineThatItIsOn) {
  QemuSettings settings;
  settings.files = {KREPRO_BUILD_DIR "/bin/krepro"};
  settings.memory_bytes = 2 * kGiB;
  Shell guest(kho_on_kernel(), "", settings);
  // As an ordinary user, who may read neither debugfs nor, as on Ubuntu, the kernel log.
  const Finished run = guest.run(
      "mkdir /opt/libexec /home && ln -s /opt/krepro /opt/libexec/krepro && chown 1000 /home && "
      "echo 1 >/proc/sys/kernel/dmesg_restrict && echo 'me:x:1000:1000::/home:/bin/sh' "
      ">/etc/passwd && "
      "su me -c '/opt/files/krepro run --json'");
  ASSERT_EQ(exit_code(run), 1) << run.describe();
  const Cell cell{parse_json(run.output).at("cells").at(0)};
  EXPECT_EQ(cell.counts("held", "ballast"), "20/20");
  EXPECT_THAT(cell.findings(), ElementsAre("kho-active", "kernel-log-unreadable"));
}

}  // namespace
}  // namespace krepro
