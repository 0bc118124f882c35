// krepro hold on a pair that a routine upgrade has broken.
#include <fmt/format.h>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

using testing::EndsWith;
using testing::StartsWith;

/// The tests that a cure runs by default, sized for an emulator.
constexpr const char* kQuickTests =
    "tests = ['reg-mr', 'fabric']\nreg-mr.trials = 2\nfabric.size = '1M'\n";

Finished hold(const Pair& pair, std::vector<std::string> words) {
  words.insert(words.begin(), "hold");
  words.emplace_back("--yes");
  return run_command(pair.krepro_by_ssh(std::move(words)), 1h);
}

void expect_cured(const Pair& pair, std::size_t node, const std::string& release) {
  EXPECT_EQ(
      pair.as_root("apt-get check >/dev/null && apt-get --simulate dist-upgrade | grep ^Inst; true",
                   node),
      "");
  EXPECT_THAT(pair.as_root("uname -r; cat /sys/module/nvidia/version /proc/cmdline", node),
              AllOf(StartsWith(release + "\n580.178.04\n"), Not(HasSubstr("panic="))));
}

TEST(PairCures, CheckEndsWithTheCureWhichTakesTheVendorsPackageAndIsUndone) {
  Pair pair(2);
  pair.upgrade_to_bad_kernel();
  const std::vector<std::string> check = {"check", "spark1", "spark2"};
  const Finished affected = run_command(pair.krepro_by_ssh(check), 10min);
  const std::string next = last_line(affected.output);
  ASSERT_THAT(next, AllOf(HasSubstr("krepro hold spark1 spark2 --ssh-config "),
                          HasSubstr(" --cmdline kho=off "), Not(HasSubstr("setup"))));
  EXPECT_THAT(hold(pair, {"spark1", "spark2"}).errors, HasSubstr("--cmdline kho=off"));
  EXPECT_THAT(hold(pair, {"spark1,spark2", "--cmdline", "kho=off", "--plan"}).output,
              AllOf(HasSubstr("+nvidia-spark-grub-kho=1.0-1"), HasSubstr("krepro hold --undo")));
  pair.expect_as_found();

  Command pasted = pair.krepro({});
  pasted.argv = {"sh", "-c",
                 fmt::format("{} --yes --json --trials 2 {}", next.substr(6, next.find("   #") - 6),
                             shell_line({pair.home().write("m.toml", kQuickTests)}))};
  const Finished cured = run_command(pasted, 1h);
  ASSERT_EQ(exit_code(cured), 0) << cured.errors << cured.output;
  EXPECT_THAT(cured.errors, HasSubstr("proving the kernel on spark1 first"));
  const Json json = parse_json(cured.output);
  pair.publish_fixed_kernel();
  for (const std::size_t node : {0U, 1U}) {
    const Json& next_boot = json.at("nodes").at(node).at("next_boot");
    EXPECT_EQ(next_boot.at("release"), pair.bad);
    EXPECT_THAT(next_boot.at("arguments"), HasSubstr("kho=off"));
    EXPECT_THAT(pair.as_root("ls /etc/default/grub.d", node),
                AllOf(HasSubstr("nvidia-spark-kho.cfg"), Not(HasSubstr("krepro-arguments"))));
    expect_cured(pair, node, pair.bad);
  }
  EXPECT_THAT(run_command(pair.krepro_by_ssh(check), 10min).output, Not(HasSubstr("krepro hold")));

  const Finished undone = hold(pair, {"--undo", "--json"});
  EXPECT_THAT(parse_json(undone.output).at("nodes").at(1).at("next_boot").at("arguments"),
              Not(HasSubstr("kho=")));
  pair.expect_as_found();
}

TEST(PairCures, AnOlderKernelIsInstalledKeptAndTakenOutAgain) {
  Pair pair(1);
  pair.upgrade_to_bad_kernel();
  pair.as_root("apt-get purge --yes 'linux-*-" + pair.good + "'");
  pair.note_as_found();
  const Finished cured = hold(pair, {"spark1", "--kernel", pair.good, "--trials", "2"});
  ASSERT_THAT(cured.output, StartsWith("CURED")) << cured.errors;
  expect_cured(pair, 0, pair.good);
  const Finished reported =
      run_command(pair.krepro({"report", "latest", "--out", pair.home() / "report"}), 5min);
  EXPECT_THAT(reported.output, AllOf(StartsWith("CURED"), HasSubstr("Bundle:"))) << reported.errors;
  pair.as_root("update-grub");
  EXPECT_EQ(pair.reboot_by_hand(), pair.good);
  EXPECT_THAT(hold(pair, {"--undo"}).errors, HasSubstr("reboot   now, into " + pair.bad));
  pair.expect_as_found();
}

TEST(PairCures, WhatDoesNotCureIsNotKeptAndOurOwnDropInReplacesTheOwners) {
  Pair pair(1);
  pair.upgrade_to_bad_kernel();
  pair.as_root(
      R"(set -e; sed -i '/^Package: nvidia-spark-grub-kho/,/^$/d' /srv/apt/Packages; apt-get update
      echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX kho=on"' >/etc/default/grub.d/zz-mine.cfg; update-grub)");
  pair.reboot_by_hand();
  pair.note_as_found();
  const Finished useless = hold(pair, {"spark1", "--cmdline", "note=1", "--trials", "2"});
  EXPECT_EQ(exit_code(useless), 1) << useless.errors;
  EXPECT_THAT(useless.output,
              HasSubstr("was not made the default: ibv_reg_mr_iova2 fails with ENOMEM"));
  pair.expect_as_found();
  const Finished driverless =
      hold(pair, {"spark1", "--cmdline", "kho=off module_blacklist=nvidia", "--trials", "2"});
  EXPECT_EQ(exit_code(driverless), 1) << driverless.errors;
  EXPECT_THAT(driverless.output, HasSubstr("did not load on node 0 (spark1)"));
  pair.expect_as_found();

  const Finished cured =
      hold(pair, {"spark1", "--cmdline", "kho=off note=\"$a; b\"", "--trials", "2"});
  ASSERT_EQ(exit_code(cured), 0) << cured.errors << cured.output;
  pair.reboot_by_hand();
  EXPECT_THAT(pair.as_root("cat /proc/cmdline"),
              AllOf(Not(HasSubstr("kho=on")), EndsWith(" kho=off \"note=$a; b\"\n")));
  EXPECT_EQ(exit_code(hold(pair, {"--undo"})), 0);
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
