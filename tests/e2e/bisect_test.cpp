// Bisections of real kernels. The suite Bisection runs in CI, and BisectionSoak in ./dev soak.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kKhoOff = "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=n";

std::string output_of(const Words& words) {
  const Finished finished = run_command({words}, 2h);
  if (!finished.succeeded()) throw std::runtime_error(finished.describe());
  return last_line(finished.output);
}

std::string build(const Words& words) {
  Words argv = {KREPRO_SOURCE_DIR "/lab/build-kernel"};
  argv.insert(argv.end(), words.begin(), words.end());
  return output_of(argv);
}

Json bisect(const TempDir& home, Words words) {
  words.insert(words.begin(), {"bisect", "--json"});
  const Finished finished = run_command(krepro_command(home, words), 2h);
  EXPECT_EQ(exit_code(finished), 0) << finished.errors;
  std::cout << run_krepro(home, {"resume"}).output;
  return parse_json(finished.output);
}

/// Eight releases, given in the order of their file names, which is not that of their versions.
/// They are built with `early`, and from the 11th with `late`.
Words packaged_kernels(const TempDir& folder, const Words& early = {kKhoOff},
                       const Words& late = {"CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y"},
                       const std::string& late_patch = "") {
  Words words;
  for (const int number : {10, 11, 12, 13, 6, 7, 8, 9}) {
    Words recipe = number >= 11 ? late : early;
    recipe.insert(recipe.begin(), fmt::format("{}-lab", number));
    if (number >= 11 && !late_patch.empty())
      recipe.insert(recipe.begin(), {"--patch", KREPRO_SOURCE_DIR "/lab/patches/" + late_patch});
    const std::string image = build(recipe);
    folder.write("package/boot/vmlinuz-lab", read_file(image));
    folder.write("package/DEBIAN/control",
                 fmt::format("Package: linux-image-lab\nVersion: 7.0-{}\nArchitecture: "
                             "all\nMaintainer: krepro\nDescription: a guest kernel\n",
                             number));
    words.insert(words.end(), {"--qemu", folder / fmt::format("linux-image-{}.deb", number)});
    output_of({"dpkg-deb", "-Znone", "--build", folder / "package", words.back()});
  }
  return words;
}

TEST(BisectionSoak, FindsThePackageThatTurnedKhoOnAndThenTheOptionAndItsCure) {
  const TempDir home;
  EXPECT_THAT(bisect(home, packaged_kernels(home)).at("culprit"), HasSubstr("linux-image-11.deb"));
  const Json why = bisect(home, {"--from", "latest"});
  EXPECT_EQ(why.at("culprit"), "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT");
  EXPECT_EQ(why.at("cure"), "kho=off");
}

TEST(BisectionSoak, FindsThePackageThatMadeTcpSlowByTheRateThatATestPrints) {
  const TempDir home;
  const fs::path upstream = KREPRO_SOURCE_DIR "/tests/e2e/upstream";
  output_of({"cc", "-O2", upstream / "fixed_buffer.c", "-o", home / "fixed-buffer"});
  std::string matrix = read_file(upstream / "tcp-small-window.toml");
  boost::replace_all(matrix, "~/.cache/krepro/upstream", home.path().string());
  const Words options = {kKhoOff, "CONFIG_NET_SCHED=y", "CONFIG_NET_SCH_NETEM=y"};
  Words words = packaged_kernels(home, options, options, "upstream/tcp-small-window.patch");
  words.insert(words.end(), {"--measure", "([0-9.]+) MB/s", home.write("m.toml", matrix)});
  const Json found = bisect(home, words);
  EXPECT_THAT(found.at("culprit"), HasSubstr("linux-image-11.deb"));
  EXPECT_LT(found.at("change"), 0.6);
}

TEST(Bisection, FillsARangeOfNcclsFromItsIndexAndFindsTheFirstThatSumsWrongly) {
  const TempDir home;
  Command command =
      krepro_command(home, {"bisect", "--json", "--qemu", kho_off_kernel(), "--guests", "2",
                            "--nccl", "2.27.3..2.31.2", "--confidence", "80",
                            home.write("m.toml",
                                       "[nccl]\nbandwidth_size = 0\n[env]\nLD_LIBRARY_PATH = "
                                       "'/opt/files'\nSTAND_IN_FAULT = 'wrong-sum'\n"
                                       "STAND_IN_FAULT_FROM = 23007\n[qemu]\nfiles = " +
                                           Json(kStandIns / "libcudart.so.13").dump())});
  command.environment.insert(
      {{"PIP_INDEX_URL",
        make_nccl_index(
            home, {{"2.27.3", 22703}, {"2.28.9", 22809}, {"2.30.7", 23007}, {"2.31.2", 23102}})},
       {"XDG_CACHE_HOME", home / "cache"}});
  const Finished finished = run_command(command, 1h);
  EXPECT_EQ(parse_json(finished.output).value("culprit", Json()), "2.30.7") << finished.errors;
}

TEST(BisectionSoak, FindsItByTheFailuresThatLingerAfterTheBallastHasGone) {
  // They always do, so only one boot in two has the ballast, and the rest hide the bug.
  const std::string config =
      with_setup("[ $((RANDOM % 2)) = 0 ] || reg-mr --buffer plain,held --trials 20; true") +
      "\n[pressure]\nkinds = 'none'\n[reg-mr]\nbuffers = 'held'\ntrials = 1";
  const GuestRun run(config, {"--qemu", kho_on_kernel(), "--boots", "10"});
  const Json bad = run.cell().json.at("tests").at(0);
  ASSERT_TRUE(bad.at("failed") > 0 && bad.at("passed") > 0) << "it was to be intermittent: " << bad;
  const TempDir home;
  Words words = packaged_kernels(home);
  words.insert(words.end(), {"--confidence", "99.5", home.write("lingering.toml", config)});
  EXPECT_THAT(bisect(home, words).at("culprit"), HasSubstr("linux-image-11.deb"));
}

TEST(BisectionSoak, ArrivesAtTheKhoDefaultAmongOverTwentyOptions) {
  Words options = {"many"};
  for (const char* option : {"BINFMT_MISC",
                             "BLK_DEV_NULL_BLK",
                             "BLK_DEV_RAM",
                             "CMA_DEBUGFS",
                             "CMA_SYSFS",
                             "DUMMY_IRQ",
                             "EEPROM_93CX6",
                             "EQUALIZER",
                             "FW_CFG_SYSFS",
                             "GUP_TEST",
                             "HANGCHECK_TIMER",
                             "MQ_IOSCHED_DEADLINE",
                             "MQ_IOSCHED_KYBER",
                             "NETLINK_DIAG",
                             "NLMON",
                             "NTSYNC",
                             "NULL_TTY",
                             "PCI_STUB",
                             "SLAB_MERGE_DEFAULT",
                             "TTY_PRINTK",
                             "UNIX_DIAG",
                             "VETH"})
    options.push_back(fmt::format("CONFIG_{}=y", option));
  const GuestRun run("", {"--qemu", kho_off_kernel(), "--qemu", build(options), "--trials", "3"});
  const Json why = bisect(run.home(), {"--from", "latest"});
  EXPECT_EQ(why.at("culprit"), "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT");
  EXPECT_EQ(why.at("cure"), "kho=off");
}

TEST(BisectionSoak, RebuildsToFindAnOptionThatHasNoBootArgument) {
  const GuestRun run(
      "tests = []\n[[test]]\ncommand = 'test ! -e /dev/ttynull'\npressure = 'ballast'",
      {"--qemu", kho_off_kernel(), "--qemu",
       build({"few", "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=n", "CONFIG_NLMON=y",
              "CONFIG_NULL_TTY=y", "CONFIG_VETH=y"})});
  EXPECT_EQ(bisect(run.home(), {"--from", "latest"}).at("culprit"), "CONFIG_NULL_TTY");
}

TEST(BisectionSoak, FindsTheCommitInAHistoryOfTheKernelsTree) {
  kho_on_kernel();  // which unpacks the source
  const fs::path cache = xdg_folder("XDG_CACHE_HOME", "~/.cache");
  const TempDir home;
  // The repository borrows the lab's source as its work tree, and changes only its own index.
  // As in Linux's own history, the option does not exist before the culprit.
  const std::string culprit = output_of(
      {"sh", "-ec", R"sh(export GIT_DIR=$0 GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a EMAIL=a@a
    git init -q --bare; git config core.compression 0; cd "$1"
    git --work-tree=. add -f -- . ':!drivers/gpu/drm/amd/include' ':!Documentation/devicetree' ':!tools/testing' ':!arch/*/boot/dts'
    put() { git update-index --add --cacheinfo "100644,$(git hash-object -w --stdin),$1"; }
    commit() { name=$1; shift; echo "$name" | put NOTES; git tag "$name" "$(git commit-tree -m "$name" "$@" "$(git write-tree)")"; }
    kconfig=kernel/liveupdate/Kconfig
    sed 's/^config KEXEC_HANDOVER_ENABLE_DEFAULT/config UNUSED/' $kconfig | put $kconfig
    commit good; commit a -p good; commit b -p a; commit c -p good
    put $kconfig <$kconfig
    commit culprit -p c; commit d -p culprit; commit merge -p b -p d; commit bad -p merge
    git rev-parse culprit)sh",
       home / "linux.git", list_directory(cache / "lab/sources").at(0)});
  // A cache of its own, since the builds are of a tree that is about to go. kbuild takes no space
  // in its path.
  const ScratchFolder builds = ScratchFolder::temporary();
  Command command = krepro_command(home, {"bisect", "--json", "--git", home / "linux.git", "--good",
                                          "good", "--bad", "bad", "--trials", "3"});
  command.environment["XDG_CACHE_HOME"] = builds.path;
  const Finished finished = run_command(command, 2h);
  std::cout << run_krepro(home, {"resume"}).output;
  EXPECT_EQ(parse_json(finished.output).at("culprit"), culprit) << finished.errors;
}

}  // namespace
}  // namespace krepro
