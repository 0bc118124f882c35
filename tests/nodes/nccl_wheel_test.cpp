#include "base/json.hpp"
#include "nodes/cluster/architecture.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

class FetchNccl : public testing::Test {
 protected:
  Finished fetch(std::vector<std::string> words) const {
    words.insert(words.begin(), "fetch-nccl");
    Command command = krepro_command(home, words);
    command.environment.insert({{"PIP_INDEX_URL", url}, {"XDG_CACHE_HOME", home.path()}});
    return run_command(command, 1min);
  }
  std::vector<fs::path> cached() const {
    return list_directory(home / "krepro/nccl" / guest_architecture().name);
  }

  TempDir home, index;
  std::string url = make_nccl_index(index, {{"2.28.9", 22809}, {"2.30.7", 23007}});
};

TEST_F(FetchNccl, UnpacksTheLibraryAndThenNeedsNoIndex) {
  const std::string library = last_line(fetch({"v2.28.9-1"}).output);
  EXPECT_EQ(read_file(library), read_file(kStandIns / "libnccl.so.2") + "22809");
  fs::remove_all(index / "simple");
  EXPECT_EQ(parse_json(fetch({"2.28.9", "--json"}).output).at("library"), library);
  EXPECT_THAT(fetch({"2.30.7"}).errors, HasSubstr("cannot download the list"));
  EXPECT_THAT(cached(), SizeIs(1));
}

TEST_F(FetchNccl, ListsTheReleasesThatThereAreForTheArchitecture) {
  EXPECT_THAT(fetch({"2.30.8"}).errors, HasSubstr("Use one of 2.28.9, 2.30.7"));
  const Finished other =
      fetch({"2.30.7", "--arch", guest_architecture().name == "x86_64" ? "aarch64" : "x86_64"});
  EXPECT_EQ(exit_code(other), 2);
  EXPECT_THAT(other.errors, HasSubstr("has no nvidia-nccl-cu13 2.30.7"));
}

TEST_F(FetchNccl, ADamagedWheelIsNotKept) {
  for (const fs::path& file : list_directory(index.path())) {
    if (file.extension() == ".whl") fs::resize_file(file, 1000);
  }
  EXPECT_THAT(fetch({"2.30.7"}).errors, HasSubstr("does not match its checksum"));
  EXPECT_THAT(cached(), IsEmpty());
}

}  // namespace
}  // namespace krepro
