#include <random>

#include "tests/diagnosis/spark_files.hpp"

namespace krepro {
namespace {

const std::string kMine = "/etc/default/grub.d/zz.cfg";

std::string hazards_of(const Spark& spark) { return spark.says(FindingId::next_boot_unsound); }

TEST(NextBoot, APinThatTheShellOrGrubWouldMissIsNotBelieved) {
  const Spark spark;
  fs::remove(spark / kKhoDropIn);
  for (const std::string& pin : std::vector<std::string>{
           "GRUB_DEFAULT=1>2", "GRUB_DEFAULT=“1>2”", "GRUB_DEFAULT = '1>2'",
           "GRUB_DEFAULT=Advanced options for DGX OS GNU/Linux>DGX OS GNU/Linux, with Linux " +
               kOld,
           "GRUB_DEFAULT='gnulinux-advanced-cd-2>gnulinux-" + kOld + "-advanced-cd-2'"}) {
    spark.put(kMine, pin);
    EXPECT_EQ(spark.next_boot().release, kNew) << pin;
    EXPECT_THAT(spark.says(FindingId::boot_setting_ignored), HasSubstr(" in " + kMine)) << pin;
  }
}

TEST(NextBoot, TheTitleOnUbuntuIsThatOfOsRelease) {
  const Spark spark;
  fs::remove(spark / "/etc/default/grub.d/menu.cfg");
  spark.put(kMine, "GRUB_DEFAULT='Advanced options for Ubuntu>Ubuntu, with Linux " + kOld + "'");
  EXPECT_THAT(spark.says(FindingId::undetermined), HasSubstr("may have no entry"));
  spark.put("/etc/os-release", "PRETTY_NAME=\"Ubuntu 24.04.3 LTS\"");
  EXPECT_EQ(spark.says(FindingId::undetermined) + spark.next_boot().release, kOld);
  spark.put("/etc/os-release", "PRETTY_NAME=\"Debian GNU/Linux 12\"");
  EXPECT_EQ(spark.next_boot().release, kNew);
}

TEST(NextBoot, WhatOnlyTheShellCouldTellIsUnknown) {
  const Spark spark;
  const auto health_with = [&](const std::string& settings) {
    spark.put(kMine, settings);
    return check_nodes({spark.read()}).health();
  };
  for (const char* settings : {"GRUB_DEFAULT=$(cat /etc/pin)", "[ -e /pin ] && GRUB_DEFAULT='1>2'",
                               "if [ -e /pin ]; then\nGRUB_DEFAULT='1>2'\nelse\nGRUB_DEFAULT=0\nfi",
                               "GRUB_DEFAULT='1>2'\r"})
    EXPECT_EQ(health_with(settings), Health::unknown) << settings;
  EXPECT_EQ(health_with("if true >/dev/null 2>&1; then GRUB_TIMEOUT=3; fi"), Health::clear);
  spark.put("/etc/pin", "GRUB_DEFAULT='1>2'");
  EXPECT_EQ(health_with(". /etc/pin"), Health::clear);
  EXPECT_EQ(spark.next_boot().release, kOld);
  spark.put("/boot/grub/grub.cfg", "");
  fs::last_write_time(spark / "/boot/grub/grub.cfg", fs::file_time_type::clock::now() - 1h);
  EXPECT_EQ(health_with(""), Health::unknown) << "the menu is older, and cannot be read";
}

TEST(NextBoot, TheSettingsAreReadAsShReadsThem) {
  const std::vector<std::string> lines = {"GRUB_DEFAULT=0",
                                          "GRUB_DEFAULT=1>2",
                                          "GRUB_DEFAULT='1>2'",
                                          "export GRUB_DEFAULT=\"a b>c\" # d",
                                          "GRUB_DEFAULT=1\\>3",
                                          "#GRUB_DEFAULT=4",
                                          "unset GRUB_DEFAULT",
                                          "A=5; GRUB_DEFAULT=\"$A>${GRUB_DEFAULT:-6}\"",
                                          "GRUB_DEFAULT=7 true",
                                          "true && GRUB_DEFAULT=8",
                                          "if true; then GRUB_DEFAULT=9; else GRUB_DEFAULT=10; fi",
                                          "GRUB_DEFAULT=a#b",
                                          "GRUB_DEFAULT=\"x\\\ny\""};
  std::mt19937 random(3);
  const Spark spark;
  for (int round = 0; round < 60; ++round) {
    std::string settings = "GRUB_DEFAULT=0\n";
    for (int i = 0; i < 3; ++i) settings += lines[random() % lines.size()] + '\n';
    spark.put(kMine, settings);
    const Finished sh = run_command(
        {{"sh", "-c", "cd \"$0\"; " + settings + "printf %s \"$GRUB_DEFAULT\"", spark.path()}},
        1min);
    EXPECT_EQ(read_grub_settings(Root(spark.path()), Conditions::hold).value_of("GRUB_DEFAULT"),
              sh.output)
        << settings;
  }
}

TEST(NextBoot, ARemedyNamesTheFileThatOverridesAnArgument) {
  const Spark spark;
  const std::string vendors = "/etc/default/grub.d/nvidia-spark-pci.cfg";
  spark.put(
      vendors,
      R"(GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT pci=a,pcie_bus_safe pci=b")");
  EXPECT_THAT(alarms({&spark}), IsEmpty());
  spark.put(kMine, "GRUB_CMDLINE_LINUX_DEFAULT=splash");
  EXPECT_THAT(spark.says(FindingId::kho_next_boot), HasSubstr(kMine + " overrides kho=off"));
  EXPECT_THAT(spark.says(FindingId::vendor_argument_missing),
              HasSubstr(kMine + " overrides pci=pcie_bus_safe"));
  fs::remove(spark / kMine);
  spark.put(vendors, "");
  EXPECT_THAT(spark.says(FindingId::vendor_argument_missing), HasSubstr("back in " + vendors));
}

TEST(NextBoot, ARemedyNamesTheFileThatTurnsARegressionOn) {
  const Spark spark;
  fs::remove(spark / kKhoDropIn);
  spark.put(kMine, "GRUB_CMDLINE_LINUX=kho=1");
  EXPECT_THAT(spark.says(FindingId::kho_next_boot), HasSubstr("Change kho= to off in " + kMine));
}

TEST(NextBoot, EachWayToBeStrandedIsAFault) {
  const std::vector<std::pair<std::string, std::function<void(Spark&)>>> ways = {
      {"is half-configured",
       [](Spark& node) { node.install("linux-image-" + kNew, "install ok half-configured"); }},
      {"is unpacked",
       [](Spark& node) { node.install("linux-modules-" + kNew, "hold ok unpacked"); }},
      {"has no initrd", [](Spark& node) { fs::remove(node / ("/boot/initrd.img-" + kNew)); }},
      {"of only 0 bytes",
       [](Spark& node) { fs::resize_file(node / ("/boot/initrd.img-" + kNew), 0); }},
      {"of only 4 bytes",
       [](Spark& node) { fs::resize_file(node / ("/boot/initrd.img-" + kNew), 4); }},
      {"an empty image", [](Spark& node) { fs::resize_file(node / ("/boot/vmlinuz-" + kNew), 0); }},
      {"no modules.dep",
       [](Spark& node) { node.put("/lib/modules/" + kOld + "/modules.dep", ""); }},
      {"with 'recovery'", [](Spark& node) { node.put(kMine, "GRUB_DEFAULT='1>3'"); }},
      {"set-up screen", [](Spark& node) { node.put(kMine, "GRUB_DEFAULT=2"); }},
      {"this system is on ab-1",
       [](Spark& node) { node.put(kMine, "GRUB_CMDLINE_LINUX=root=UUID=cd-2"); }},
      {"not in /boot",
       [](Spark& node) {
         node.put("/boot/grub/grub.cfg", "menuentry a {\nlinux /vmlinuz-7.1 kho=off\n}");
       }},
      {"loads no initrd", [](Spark& node) {
         node.put("/boot/grub/grub.cfg", "menuentry a {\nlinux /vmlinuz-" + kOld + "\n}");
       }}};
  for (const auto& [evidence, spoil] : ways) {
    Spark spark;
    spoil(spark);
    EXPECT_THAT(hazards_of(spark), AllOf(testing::StartsWith("fault"), HasSubstr(evidence)));
  }
}

TEST(NextBoot, AHalfInstalledKernelThatIsNotNextIsOnlyAWarning) {
  Spark spark;
  spark.install("linux-image-" + kNew, "install ok half-configured");
  spark.put(kMine, "GRUB_DEFAULT='1>2'");
  EXPECT_THAT(alarms({&spark}), ElementsAre("update-failed"));
  EXPECT_EQ(check_nodes({spark.read()}).health(), Health::warning);
}

TEST(NextBoot, AnInitrdIsUnpackedToItsEnd) {
  const Spark spark;
  const fs::path initrd = spark / ("/boot/initrd.img-" + kNew);
  for (const char* compress : {"gzip", "zstd -q", "xz", "cat"}) {
    shell_in(spark.path(),
             fmt::format("seq 30000 >init; pack() {{ echo init | cpio -o -H newc --quiet; }}; "
                         "{{ pack; pack; pack | {}; }} >boot/initrd.img-{}",
                         compress, kNew));
    EXPECT_EQ(hazards_of(spark), "") << compress;
    fs::resize_file(initrd, fs::file_size(initrd) - 1000);
    EXPECT_THAT(hazards_of(spark), HasSubstr("damaged initrd")) << compress;
    fs::resize_file(initrd, 200'000);
    EXPECT_THAT(hazards_of(spark), HasSubstr("premature end"))
        << "in its second, uncompressed part";
  }
  spark.put("/boot/initrd.img-" + kNew, std::string(4096, '\0'));
  EXPECT_THAT(hazards_of(spark), HasSubstr("starts with zeros"));
}

TEST(NextBoot, AnInitrdThatCannotBeUnpackedIsNotCalledSound) {
  const Spark spark;
  const auto make_initrd = [&](const std::string& release, const std::string& command) {
    shell_in(spark.path(), fmt::format("({}) >boot/initrd.img-{}", command, release));
  };
  for (const char* compress : {"gzip", "zstd -q", "xz", "bzip2"}) {
    make_initrd(kNew, fmt::format("seq 30000 | {}; echo '#BOOTCONFIG'", compress));
    EXPECT_EQ(check_nodes({spark.read()}).health(), Health::clear) << compress;
  }
  make_initrd(kOld, "seq 30000 | gzip");
  make_initrd(kNew, "seq 30000");
  EXPECT_THAT(hazards_of(spark), HasSubstr("in no format that a kernel unpacks"));
  fs::remove(spark / fmt::format("/boot/initrd.img-{}", kOld));
  EXPECT_THAT(hazards_of(spark), HasSubstr("in no format that a kernel unpacks"));
  make_initrd(kOld, "seq 30000 | gzip");

  make_initrd(kNew, "seq 30000 | zstd -q");
  const fs::path tools = spark / "/tools";
  fs::create_directory(tools);
  shell_in(tools,
           "for tool in sh grep gzip head od stat tail tr; do ln -s $(command -v $tool) .; done");
  const VariableForNow path("PATH", tools);
  EXPECT_THAT(spark.says(FindingId::undetermined), HasSubstr("zstd: not found"));
  EXPECT_NE(check_nodes({spark.read()}).health(), Health::clear);
}

TEST(NextBoot, SecureBootNeedsASignedKernel) {
  Spark spark;
  const std::string variables = "/sys/firmware/efi/efivars/";
  spark.install("linux-image-unsigned-" + kNew);
  EXPECT_EQ(hazards_of(spark), "");
  spark.put(variables + "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", {"\6\0\0\0\1", 5});
  EXPECT_THAT(hazards_of(spark), HasSubstr("is unsigned, and Secure Boot is on"));
  spark.install("linux-image-unsigned-" + kNew, "deinstall ok config-files");
  spark.install("linux-image-" + kNew, "install ok installed\nSource: linux-upstream");
  EXPECT_THAT(spark.says(FindingId::undetermined), HasSubstr("from no signed package"));
  spark.install("linux-image-" + kNew, "install ok installed\nSource: linux-signed-nvidia-7.0");
  EXPECT_EQ(check_nodes({spark.read()}).health(), Health::clear);
  std::string image(512, '\0');
  image[0x3c] = 0x40, image[0x40] = 'P';
  spark.put("/boot/vmlinuz-" + kNew, image);
  EXPECT_THAT(hazards_of(spark), HasSubstr("is unsigned")) << "whatever its package says";
  spark.put(variables + "MokSBStateRT-605dab50-e046-4300-abb6-3dd810dd8b23", {"\6\0\0\0\1", 5});
  EXPECT_EQ(hazards_of(spark), "");
}

TEST(NextBoot, AKernelThatLoopsWithoutTheVendorsArgumentIsAFault) {
  const Spark spark;
  spark.put("/boot/vmlinuz-7.0.0-1024-nvidia", "kernel");
  EXPECT_THAT(spark.says(FindingId::known_bad_version),
              testing::StartsWith("fault: the next boot is 7.0.0-1024"));
  spark.put(kMine, "GRUB_CMDLINE_LINUX=initcall_blacklist=tegra234_cbb_init,power_wrap_init");
  EXPECT_EQ(spark.says(FindingId::known_bad_version), "");
}

}  // namespace
}  // namespace krepro
