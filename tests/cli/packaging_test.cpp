// What `cmake --install` leaves. tests/pair installs and removes the .deb.
#include <boost/algorithm/string/replace.hpp>

#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::string completions(std::vector<std::string> words) {
  words.insert(
      words.begin(),
      {"bash", "-c",
       R"(. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _krepro "$1"; echo "${COMPREPLY[@]}")",
       fs::path(KREPRO_SOURCE_DIR) / "packaging/completion.bash",
       fs::path(KREPRO_BUILD_DIR) / "bin/krepro"});
  return last_line(run_command({words}, 1min).output);
}

TEST(Packaging, BashCompletesCommandsAndOptionsAndTheManPageHasEveryCommand) {
  EXPECT_EQ(completions({"ve"}), "verify");
  EXPECT_EQ(completions({"verify", "7.0", "--li"}), "--lift-holds");
  EXPECT_EQ(completions({"nightly", "e"}), "enable");
  EXPECT_EQ(completions({"nightly", "enable", "--y"}), "--yes");
  const std::string page =
      boost::replace_all_copy(read_file(KREPRO_SOURCE_DIR "/packaging/krepro.1"), "\\-", "-");
  const std::string commands = completions({""});
  EXPECT_GE(split(commands).size(), 13);
  for (const std::string_view command : split(commands))
    EXPECT_THAT(page, HasSubstr("\n.BR " + std::string(command) + ' '));
}

TEST(Packaging, AnInstalledKreproFindsItsOwnPrograms) {
  const TempDir prefix;
  ASSERT_TRUE(
      run_command({{"cmake", "--install", KREPRO_BUILD_DIR, "--prefix", prefix.path()}}, 5min)
          .succeeded());
  Command command = krepro_command(
      prefix, {"run", prefix.write("m.toml", "tests = []\n[[test]]\ncommand = 'exit 1'")});
  command.argv[0] = prefix / "bin/krepro";
  EXPECT_EQ(exit_code(run_command(command, 5min)), 1);
}

}  // namespace
}  // namespace krepro
