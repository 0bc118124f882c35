#include "nodes/helper/rules/candidates.hpp"

#include "nodes/helper/rules/relations.hpp"
#include "nodes/helper/system/apt.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

const Home kHome{"6.17.0-1-nvidia",
                 "580.1.02",
                 {{"linux-image-6.17.0-1-nvidia", {"1"}},
                  {"linux-modules-nvidia-580-open-6.17.0-1-nvidia", {"1"}},
                  {"linux-nvidia-hwe-24.04", {.version = "1", .held = true}},
                  {"nvidia-driver-580-open", {"580.1.02-0u1"}},
                  {"nvidia-firmware-580-580.1.02", {"580.1.02-0u1"}},
                  {"nvidia-kernel-common-580", {"580.1.02-0u1"}}}};

const Offers kOffers = parse_offers(R"(Package: linux-image-7.0.0-2-nvidia
Version: 2

Package: linux-modules-nvidia-580-open-7.0.0-2-nvidia
Version: 2+1
Depends: nvidia-kernel-common-580 (<= 580.1.020-1), nvidia-kernel-common-580 (>= 580.1.020)

Package: linux-modules-nvidia-580-open-7.0.0-2-nvidia
Version: 2
Depends: nvidia-kernel-common-580 (<= 580.1.02-1), nvidia-kernel-common-580 (>= 580.1.02)

Package: linux-modules-nvidia-595-open-7.0.0-2-nvidia
Version: 2+1
Depends: nvidia-kernel-common-595 (>= 595.84)

Package: nvidia-kernel-common-595
Version: 595.84-0u1

Package: nvidia-firmware-595-595.84
Version: 595.84-0u1
)");

std::vector<std::string> arguments_of(const Recipe& recipe) {
  std::vector<std::string> words;
  for (const Offer& offer : recipe.install) words.push_back(offer.argument());
  return words;
}

TEST(Candidates, AKernelTakesTheModuleBuiltForTheDriverAndNotTheNewest) {
  EXPECT_THAT(arguments_of(choose_packages(kHome, "7.0.0-2-nvidia", "580.1.02", kOffers, false)),
              ElementsAre("linux-image-7.0.0-2-nvidia=2",
                          "linux-modules-nvidia-580-open-7.0.0-2-nvidia=2"));
}

TEST(Candidates, AKernelWithNoModuleForTheDriverNamesTheDriversThatItHas) {
  Home home = kHome;
  home.driver = "580.0.9";
  EXPECT_THAT(choose_packages(home, "7.0.0-2-nvidia", home.driver, kOffers, false).missing,
              testing::EndsWith("for driver 580.0.9, only for 580.1.020 and 580.1.02"));
  EXPECT_THAT(choose_packages(home, "7.0.0-3-nvidia", home.driver, kOffers, true).missing,
              testing::EndsWith("for driver 580.0.9"));
}

TEST(Candidates, AnotherBranchTakesNoMetapackageAndMayLeaveHomeWithoutAGpu) {
  const Recipe recipe = choose_packages(kHome, "7.0.0-2-nvidia", "595.84", kOffers, true);
  EXPECT_THAT(
      arguments_of(recipe),
      ElementsAre("nvidia-firmware-595-595.84=595.84-0u1", "nvidia-kernel-common-595=595.84-0u1",
                  "linux-modules-nvidia-595-open-7.0.0-2-nvidia=2+1"));
  EXPECT_TRUE(recipe.home_loses_gpu);
  EXPECT_THAT(recipe.remove, ElementsAre("linux-modules-nvidia-580-open-6.17.0-1-nvidia",
                                         "nvidia-driver-580-open", "nvidia-kernel-common-580"));
  EXPECT_THAT(choose_packages(kHome, kHome.release, "595.84", kOffers, true).missing,
              HasSubstr("no linux-modules-nvidia-595-open-6.17"));
  EXPECT_THAT(choose_packages(kHome, kHome.release, "600.1", kOffers, true).missing,
              HasSubstr("no nvidia-kernel-common-600"));
}

TEST(Candidates, TheWholeDriverHasTheOneVersionThatItsModuleAllows) {
  Offers offers = kOffers;
  for (const char* version : {"580.1.020-1ubuntu1", "580.1.020-0u1"}) {
    for (const char* name : {"nvidia-firmware-580-580.1.020", "nvidia-kernel-common-580"})
      offers.push_back({name, version});
  }
  EXPECT_THAT(arguments_of(choose_packages(kHome, "7.0.0-2-nvidia", "580.1.020", offers, true)),
              ElementsAre("nvidia-firmware-580-580.1.020=580.1.020-0u1",
                          "nvidia-kernel-common-580=580.1.020-0u1",
                          "linux-modules-nvidia-580-open-7.0.0-2-nvidia=2+1"));
}

TEST(Candidates, ExtraModulesComeWheneverAptHasThem) {
  Offers offers = kOffers;
  offers.push_back({"linux-modules-extra-7.0.0-2-nvidia", "2"});
  EXPECT_THAT(arguments_of(choose_packages(kHome, "7.0.0-2-nvidia", kHome.driver, offers, false)),
              testing::Contains("linux-modules-extra-7.0.0-2-nvidia=2"));
}

TEST(Candidates, AHomeThatCameWithoutItsModuleTakesTheVariantOfAnotherKernel) {
  Home home = kHome;
  home.release = "7.0.0-3-nvidia";
  EXPECT_THAT(arguments_of(choose_packages(home, "7.0.0-2-nvidia", home.driver, kOffers, true)),
              ElementsAre("linux-modules-nvidia-580-open-7.0.0-2-nvidia=2"));
}

TEST(Candidates, ANegativePinForbidsAVersionUnlessItIsInstalled) {
  const Policy policy = parse_policies(R"(a:
  Installed: 1
  Candidate: 2
  Version table:
     3 -1
        500 file:/cuda ./ Packages
     2 500 (phased 10%)
        500 file:/ubuntu ./ Packages
 *** 1 -1
        100 /var/lib/dpkg/status
)")
                            .at("a");
  EXPECT_THAT(policy.priorities, SizeIs(3));
  EXPECT_FALSE(policy.allows("3"));
  EXPECT_TRUE(policy.allows("2"));
  EXPECT_TRUE(policy.allows("1"));
}

TEST(Candidates, WhatAnotherUpgradeHasComeToNeedStaysWithAllThatItNeeds) {
  const Packages now = {
      {"meta", {.version = "2", .depends = "image-2, driver (>= 1), other | spare"}},
      {"image-2", {.version = "2", .depends = "modules-2:any"}},
      {"modules-2", {"2"}},
      {"driver", {"2"}},
      {"other", {"1"}},
      {"spare", {"1"}}};
  EXPECT_THAT(
      still_needed({"image-2", "modules-2", "driver", "other"}, now, {{"driver", {"1"}}}, {"meta"}),
      ElementsAre("image-2", "modules-2"));
}

TEST(Candidates, AptMayNotTouchHomeOrTheHoldsOrBringAnotherKernel) {
  const auto objection = [](const char* simulation, bool switches_driver) {
    const Blockers blockers =
        judge_changes(kHome, "7.0.0-2-nvidia", switches_driver, parse_simulation(simulation));
    return blockers.empty() ? "" : blockers.front().cause;
  };
  EXPECT_EQ(
      objection("Inst linux-image-7.0.0-2-nvidia (2 a [arm64])\nRemv nvidia-driver-580-open [1]",
                true),
      "");
  EXPECT_THAT(objection("Remv nvidia-driver-580-open [1]", false), HasSubstr("would remove"));
  EXPECT_THAT(objection("Remv linux-image-6.17.0-1-nvidia [1]", true), HasSubstr("would remove"));
  EXPECT_THAT(objection("Remv openssh-server [1]", true), HasSubstr("would remove"));
  EXPECT_THAT(objection("Inst linux-modules-6.17.0-1-nvidia [1] (2 a [arm64])", true),
              HasSubstr("overwrite"));
  EXPECT_THAT(objection("Inst linux-image-6.8.0-9-tegra (2 a [arm64])", true),
              HasSubstr("also install"));
  EXPECT_THAT(objection("Inst linux-nvidia-hwe-24.04 [1] (2 a [arm64])", false),
              HasSubstr("would change"));
}

}  // namespace
}  // namespace krepro
