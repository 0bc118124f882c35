#include "diagnosis/config_diff.hpp"

#include <fmt/format.h>

#include <random>

#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// Options come, go and flip in the core and among the drivers, as between two releases.
std::string config(unsigned seed, const std::string& extra) {
  std::mt19937 random(seed);
  std::string text = fmt::format("CONFIG_GCC_VERSION={}\nCONFIG_WIDE_POOL=y\n{}\n", seed, extra);
  for (int i = 0; i < 3000; ++i) {
    if (i == 500) text += "CONFIG_NET=y\n";
    const std::string name =
        fmt::format("CONFIG_PART{}{}", i / 3,
                    std::array{"", "_STATS", i % 90 == 2 ? "_DEFAULT" : "_DEBUG"}.at(
                        static_cast<std::size_t>(i % 3)));
    const auto change = random() % 30;
    text += change == 0   ? ""
            : change == 1 ? "# " + name + " is not set\n"
                          : name + (change == 2 ? "=m\n" : "=y\n");
  }
  return text;
}

std::ptrdiff_t place_of(const std::string& option, const std::set<std::string>& clues) {
  const auto changes = rank_config_changes(config(1, ""), config(2, option + "=y"), clues);
  EXPECT_GT(changes.size(), 300);
  EXPECT_EQ(changes.back().name, "CONFIG_GCC_VERSION");
  return std::ranges::find(changes, option, &OptionChange::name) - changes.begin();
}

TEST(ConfigDiff, ANewDefaultOfAFeatureThatBothHaveIsAmongTheFirstOfHundreds) {
  EXPECT_LT(place_of("CONFIG_WIDE_POOL_ENABLE_DEFAULT", {}), 5);
}

TEST(ConfigDiff, ANameThatFitsWhatElseDiffersComesFirst) {
  EXPECT_EQ(place_of("CONFIG_WIDE_POOL_ENABLE_DEFAULT", {"wpl"}), 0);
  EXPECT_GT(place_of("CONFIG_OTHER_THING", {"wpl"}), 5);
}

}  // namespace
}  // namespace krepro
