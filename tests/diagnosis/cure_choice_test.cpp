#include "diagnosis/cure_choice.hpp"

#include "tests/diagnosis/spark_files.hpp"

namespace krepro {
namespace {

void boot_unmitigated(const Spark& spark, const std::string& release) {
  fs::remove(spark / kKhoDropIn);
  spark.put("/proc/sys/kernel/osrelease", release);
  spark.put("/proc/cmdline", "BOOT_IMAGE=/boot/vmlinuz root=UUID=ab-1 ro quiet");
}

std::string cure_for(const Spark& first, const Spark& second) {
  const std::optional<CureChoice> cure = choose_cure(check_nodes({first.read(), second.read()}));
  return cure ? "hold " + cure->kernel + '|' + cure->cmdline : "none";
}

TEST(CureChoice, IsTheLeastInvasiveThatTheNodesAllow) {
  Spark first(1), second(2);
  EXPECT_EQ(cure_for(first, second), "none");
  boot_unmitigated(first, kOld);
  EXPECT_EQ(cure_for(first, second), "hold |") << "only the next restart is affected";
  boot_unmitigated(first, kNew);
  EXPECT_EQ(cure_for(first, second), "hold " + kOld + '|') << "they run different kernels";
  boot_unmitigated(second, kNew);
  EXPECT_EQ(cure_for(first, second), "hold |kho=off");
  second.install("linux-modules-nvidia-580-open-" + kNew, "deinstall ok config-files");
  EXPECT_EQ(cure_for(first, second), "hold " + kOld + '|')
      << "the new kernel came without a module";
  first.install("linux-modules-nvidia-580-open-" + kOld, "deinstall ok config-files");
  EXPECT_EQ(cure_for(first, second), "none");
}

TEST(CureChoice, CheckAndExplainEndWithItEvenFromSavedFiles) {
  const Spark spark;
  boot_unmitigated(spark, kNew);
  spark.put("/proc/sys/kernel/hostname", "spark7");
  const TempDir home;
  const std::string log = home.write(
      "log", "NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory\n");
  for (std::vector<std::string> words : {std::vector<std::string>{"check"}, {"explain", log}}) {
    words.insert(words.end(), {"--root", spark.path()});
    EXPECT_THAT(last_line(run_krepro(home, words).output),
                testing::ContainsRegex("krepro setup .* && .*krepro hold .* --cmdline kho=off "));
    words.emplace_back("--json");
    EXPECT_THAT(run_krepro(home, words).output, HasSubstr(R"("cmdline": "kho=off")"));
  }
}

}  // namespace
}  // namespace krepro
