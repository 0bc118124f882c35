#include <fmt/format.h>

#include "nodes/helper/rules/hold_rules.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

Home spark_at_home(bool held) {
  Home home{"6.17.0-1-nvidia", "580.1.02"};
  for (const char* name :
       {"docker-ce", "libnvidia-container1", "linux-firmware", "linux-generic-hwe-24.04",
        "linux-image-6.17.0-1-nvidia", "linux-image-nvidia-64k-hwe-24.04",
        "linux-image-nvidia-hwe-24.04", "linux-modules-nvidia-580-open-6.17.0-1-nvidia",
        "linux-modules-nvidia-fs-6.17.0-1-nvidia", "linux-modules-nvidia-fs-nvidia-hwe-24.04",
        "linux-nvidia-hwe-24.04", "linux-tools-common"})
    home.packages[name] = {.version = "1", .held = held};
  for (const char* name : {"nvidia-driver-580-open", "nvidia-kernel-common-580"})
    home.packages[name] = {.version = "580.1.02-0u1", .held = held};
  return home;
}

TEST(Holds, AllThatCouldPullInAKernelIsHeldWithTheDriverAndTheRunningKernel) {
  Home home = spark_at_home(false);
  for (const std::string& name : packages_to_hold(home)) home.packages.erase(name);
  EXPECT_THAT(home.packages,
              ElementsAre(testing::Key("docker-ce"), testing::Key("libnvidia-container1"),
                          testing::Key("linux-firmware"), testing::Key("linux-tools-common")));
}

TEST(Holds, OnlyThoseOnTheVerifiedKernelAndItsDriverAreLifted) {
  EXPECT_THAT(
      holds_to_lift(spark_at_home(true), "7.0.0-2-nvidia"),
      ElementsAre("linux-image-nvidia-hwe-24.04", "linux-modules-nvidia-580-open-6.17.0-1-nvidia",
                  "linux-modules-nvidia-fs-nvidia-hwe-24.04", "linux-nvidia-hwe-24.04",
                  "nvidia-driver-580-open", "nvidia-kernel-common-580"));
}

TEST(Holds, TheUpgradeMustBeExactlyWhatWasVerified) {
  const auto objections = [](const std::function<void(Home&, Changes&)>& spoil) {
    Home home = spark_at_home(true);
    Changes changes{{{"linux-image-7.0.0-2-nvidia", "2"},
                     {"linux-modules-nvidia-580-open-7.0.0-2-nvidia", "2"}},
                    {}};
    spoil(home, changes);
    HoldPlan plan;
    judge_upgrade(home, {"7.0.0-2-nvidia", "2", "580.1.02", {"kho"}}, changes, plan);
    std::string text;
    for (const Blocker& blocker : plan.blockers) text += blocker.cause;
    return text;
  };
  const auto installing = [&](const char* name, const char* version) {
    return objections([&](Home&, Changes& changes) { changes.installed[name] = version; });
  };
  const auto removing = [&](const char* name) {
    return objections([&](Home&, Changes& changes) { changes.removed = {name}; });
  };
  EXPECT_EQ(installing("docker-ce", "2"), "");
  EXPECT_THAT(installing("linux-image-7.0.0-3-nvidia", "3"),
              HasSubstr("3-nvidia, which was not verified"));
  EXPECT_THAT(installing("linux-image-7.0.0-2-nvidia", "2.1"),
              HasSubstr("the one verified was '2'"));
  EXPECT_THAT(installing("nvidia-kernel-common-580", "580.1.020-0u1"),
              HasSubstr("driver '580.1.020'"));
  EXPECT_THAT(removing("linux-image-7.0.0-2-nvidia"), HasSubstr("would not install"));
  EXPECT_THAT(removing("linux-modules-nvidia-580-open-7.0.0-2-nvidia"),
              HasSubstr("no NVIDIA module"));
  EXPECT_THAT(removing("linux-image-6.17.0-1-nvidia"), HasSubstr("fallback"));
  EXPECT_THAT(removing("nvidia-spark-grub-kho"), HasSubstr("the mitigation with it"));
  EXPECT_THAT(objections([](Home& home, Changes&) {
                home.packages["linux-image-7.0.0-10-nvidia"] = {"10"};
              }),
              HasSubstr("would boot in place of"));
}

TEST(Holds, ThePinNamesTheEntryByItsIdsWithASubmenuOrWithout) {
  const auto entry = [](const char* id) {
    return fmt::format(
        "menuentry 'DGX OS' --class os $menuentry_id_option 'gnulinux-{}-u' {{\n}}\n", id);
  };
  EXPECT_EQ(menu_path(entry("simple") +
                          "submenu 'More' $menuentry_id_option 'gnulinux-advanced-u' {\n\t" +
                          entry("7.0-64k-advanced") + '\t' + entry("7.0-advanced") + "}",
                      "7.0"),
            "gnulinux-advanced-u>gnulinux-7.0-advanced-u");
  EXPECT_EQ(menu_path(entry("7.0-advanced"), "7.0"), "gnulinux-7.0-advanced-u");
  EXPECT_EQ(menu_path(entry("7.0-recovery"), "7.0"), "");
}

TEST(Holds, TheSimulationLiftsNoOtherPackagesHold) {
  const auto status = [](const char* first) {
    return fmt::format(
        "Package: a\nStatus: {} ok installed\n\nPackage: b\nStatus: install ok installed\n\n"
        "Package: ab\nStatus: hold ok installed\n",
        first);
  };
  EXPECT_EQ(without_holds(status("hold"), {"a", "b"}), status("install"));
}

}  // namespace
}  // namespace krepro
