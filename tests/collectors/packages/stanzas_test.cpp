#include "collectors/packages/stanzas.hpp"

#include <fmt/format.h>

#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(Stanzas, EndAtABlankLineOrASecondPackageAndSkipWhatIsNoField) {
  std::vector<std::string> read;
  for_each_stanza(
      "Pin: first\r\npackage: a\r\n\r\nPin: second\n# Package: x\nPackage: b\nDescription: c\n "
      "Pin: no\nPackage: d\n",
      [&](const Stanza& each) {
        read.push_back(fmt::format("{}={}", each["Package"], each["Pin"]));
      });
  EXPECT_THAT(read, ElementsAre("a=first", "b=second", "d="));
}

}  // namespace

}  // namespace krepro
