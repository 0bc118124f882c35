// Which of NVIDIA's two builds of a release a driver gets.
#include <boost/algorithm/string/replace.hpp>

#include "nodes/cluster/architecture.hpp"
#include "nodes/cluster/nccl_wheel.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(NcclBuilds, ADriverBefore580GetsCuda12sAndEachIsCachedApart) {
  const TempDir cache, index;
  const std::string architecture = guest_architecture().name;
  const std::string wheel = "-2.30.7-py3-none-manylinux_2_27_" + architecture + ".whl";
  make_nccl_index(index, {{"2.30.7", 12000}});
  fs::rename(index / ("nvidia_nccl_cu13" + wheel), index / ("nvidia_nccl_cu12" + wheel));
  index.write("simple/nvidia-nccl-cu12/index.html",
              boost::replace_all_copy(read_file(index / "simple/nvidia-nccl-cu13/index.html"),
                                      "_cu13", "_cu12"));
  const VariableForNow url("PIP_INDEX_URL", make_nccl_index(index, {{"2.30.7", 13000}}));
  const VariableForNow folder("XDG_CACHE_HOME", cache.path());
  for (const auto& [driver, mark] : {std::pair{"580.142", "13000"},
                                     {"575.57.08", "12000"},
                                     {"", "13000"},
                                     {"1000.1", "13000"}}) {
    EXPECT_TRUE(read_file(fetch_nccl({"2.30.7", architecture, driver})).ends_with(mark)) << driver;
  }
}

}  // namespace
}  // namespace krepro
