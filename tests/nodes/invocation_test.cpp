#include "nodes/agent/invocation.hpp"

#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(RankToken, ReachesTheReproducerThroughAnyWrapAndIsOnNoCommandLine) {
  const TempDir programs;
  const std::string program = "#!/bin/sh\necho \"token: $KREPRO_TOKEN\"\n";
  fs::permissions(programs.write("fabric", program), fs::perms::owner_all);
  for (const char* wrap : {"", "env -i PATH=/usr/bin:/bin"}) {
    const TestSpec spec{
        .kind = {"fabric", TestRole::control}, .wrap = wrap, .placement = {.token = "0123abcd"}};
    const Invocation invocation = invoke(spec, programs.path(), std::nullopt);
    EXPECT_THAT(invocation.command.argv, testing::Each(testing::Not(HasSubstr("0123abcd"))));
    Child child(invocation.command);
    std::string last;
    while (const auto line = child.read_line(after(1min))) {
      if (*line == kAskForFile) child.send(program);
      if (*line == kAskForToken) child.send("0123abcd\n");
      last = *line;
    }
    EXPECT_EQ(last, "token: 0123abcd") << wrap;
  }
}

}  // namespace
}  // namespace krepro
