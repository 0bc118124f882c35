// compare on real kernels in guests.
#include "nodes/qemu/guest_clock.hpp"
#include "tests/e2e/browser.hpp"
#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

Json compare_in_guests(const TempDir& home, std::vector<std::string> words) {
  words.insert(words.begin(), {"compare", "--json"});
  const Finished finished = run_command(krepro_command(home, words), 1h);
  Json json = parse_json(finished.output);
  json["exit_code"] = exit_code(finished);
  return json;
}

TEST(Comparison, FindsLostMemoryAndBisectNamesTheBootArgument) {
  const TempDir home;
  const Json json = compare_in_guests(
      home, {"--qemu", kho_off_kernel(), "--baseline", kho_off_kernel(), "--cmdline",
             "nohz=off mem=900M", "--guests", "1", "--tests", "devices"});
  EXPECT_EQ(json.at("exit_code"), 1);
  EXPECT_THAT(json.at("regressions").at(0).at("summary"),
              HasSubstr("usable memory in MiB is lower"));
  EXPECT_THAT(run_krepro(home, {"bisect", "--from", "latest"}).output,
              HasSubstr("mem=900M flips the result"));
}

TEST(Comparison, AnEmulatedGuestIsToldTheRateThatItsClockReallyHas) {
  if (emulated_clock_arguments().empty()) GTEST_SKIP() << "only x86 times its clock as it boots";
  Shell guest(
      kho_off_kernel(), "",
      {.accelerator = Accelerator::emulation, .memlock_bytes = {}, .files = {}, .setup = {}});
  // The kernel times it again, for a whole second, and says so only if the two are within 1%.
  EXPECT_THAT(guest.run("sleep 3; dmesg").output,
              AllOf(HasSubstr("tsc_early_khz="), HasSubstr("Refined TSC clocksource calibration")));
}

TEST(Comparison, EveryProbeRunsOnAPairAndItsPageReadsOnAPhone) {
  const TempDir home;
  // Each probe runs twice a side, and its speed is let off, which would take many more boots.
  const Json json =
      compare_in_guests(home, {"--qemu", kho_off_kernel(), "--baseline", kho_off_kernel(), "--soak",
                               "1s", home.write("m.toml", R"(nodes = ["qemu", "qemu"]
tests = ["devices", "load-path", "sweep", "soak", "ledger"]
sweep.longest = "32K"
compare = {boots = 2, accept = ["load-path memory:", "load-path pinning:", "load-path file:", "sweep:", "soak:"]})")});
  EXPECT_EQ(json.at("verdict"), "no-worse") << json.at("reason");
  EXPECT_EQ(json.at("exit_code"), 0);
  std::map<std::string, double> baseline;
  for (const Json& figure : json.at("figures"))
    baseline[figure.at("name")] = figure.at("baseline").at("value");
  for (const char* name : {"sweep: write latency on rxe0 at 8 bytes", "soak: message rate",
                           "load-path file: mapped file, from disk"})
    EXPECT_GT(baseline[name], 0) << name;
  EXPECT_LT(baseline.at("ledger huge: memory not given back"), 1);
  EXPECT_THAT(json.at("not_tested").dump(),
              AllOf(HasSubstr("ledger cuda-host"), Not(HasSubstr("load-path file"))));

  EXPECT_THAT(
      read_file(fs::path(json.at("run").get<std::string>()) / "visits/0/node-0/console.log"),
      Not(HasSubstr("mount:")));

  const Json report =
      parse_json(run_krepro(home, {"report", "--json", "--out", home.path()}).output);
  if (!find_browser()) GTEST_SKIP() << "there is no Chromium to show the page";
  const Json seen = as_seen_in_browser(report.at("page").get<std::string>(), false);
  EXPECT_EQ(seen.at("overflows"), false);
  EXPECT_EQ(seen.at("plotsOfBothSides"), 4);
}

struct Regressed {
  const char *patch, *name, *summary;

  friend std::ostream& operator<<(std::ostream& out, const Regressed& each) {
    return out << each.name;
  }
};

class ComparisonSoak : public testing::TestWithParam<Regressed> {};

TEST_P(ComparisonSoak, TheDefaultProbesCatchIt) {
  const TempDir home;
  const Json json =
      compare_in_guests(home, {"--qemu", patched_kernel(GetParam().patch, GetParam().name),
                               "--baseline", kho_off_kernel()});
  ASSERT_EQ(json.at("verdict"), "worse") << json.at("figures");
  EXPECT_THAT(json.at("regressions").dump(), HasSubstr(GetParam().summary));
  std::cout << "regression: " << GetParam().name << ", after " << json.at("candidate").at("boots")
            << " boots: " << json.at("regressions").at(0).at("summary") << '\n';
}

INSTANTIATE_TEST_SUITE_P(
    , ComparisonSoak,
    testing::Values(
        Regressed{"upstream/rxe-no-system-guid.patch", "no-guid", "sys_image_guid is missing"},
        Regressed{"planted/leak-pins.patch", "leak-pins", "ledger"},
        Regressed{"planted/slow-small-messages.patch", "slow-small-messages", "message rate"},
        Regressed{"planted/silent-reset.patch", "silent-reset", "the node dies"},
        Regressed{"planted/no-fault-around.patch", "no-fault-around", "mapped file"},
        Regressed{"planted/flipped-bits.patch", "flipped-bits", "wrong data"},
        Regressed{"planted/lost-memory.patch", "lost-memory", "usable memory"},
        Regressed{"planted/stalled-queue-pair.patch", "stalled-queue-pair", "hangs"},
        Regressed{"planted/slow-faults.patch", "slow-faults", "page faults"},
        Regressed{"planted/new-warning.patch", "new-warning", "the kernel logs"},
        Regressed{"planted/small-mtu.patch", "small-mtu", "sweep"}),
    [](const auto& each) { return std::to_string(each.index); });

}  // namespace
}  // namespace krepro
