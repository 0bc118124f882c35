#include "nodes/helper/rules/lasting_arguments.hpp"

#include <fmt/format.h>

#include "collectors/boot/cmdline_edit.hpp"
#include "nodes/helper/system/grub.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

/// As the real sh gives the drop-in to grub-mkconfig, and as the kernel then gets it from GRUB.
std::string arguments_after(const std::string& edit, const std::string& first,
                            const std::string& last) {
  const auto as_booted = [](const std::string& words) {
    return find_entry("menuentry a {\nlinux /vmlinuz-7 " + words + "\n}\n", "7").value().arguments;
  };
  const Finished shell =
      run_command({{"sh", "-ec",
                    drop_in_for(edit, as_booted(first + ' ' + last)) +
                        R"(printf %s "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT")"},
                   {{"GRUB_CMDLINE_LINUX", first}, {"GRUB_CMDLINE_LINUX_DEFAULT", last}}},
                  1min);
  EXPECT_EQ(shell.errors, "");
  return as_booted(shell.output);
}

TEST(LastingArguments, ADropInMakesTheEditAndItsTextStaysText) {
  EXPECT_EQ(arguments_after("kho=off", "a", "quiet"), "a quiet kho=off");
  EXPECT_EQ(arguments_after("kho=off", "kho=on kho=on a.kho=on", "kho=1"), "a.kho=on kho=off");
  EXPECT_EQ(arguments_after("-a.b -root", "axb a.b root=/dev/a", ""), "axb");
  EXPECT_EQ(arguments_after("n=\"$(halt); `b` }\" m=4G$8G", "a", ""),
            "a \"n=$(halt); `b` }\" m=4G$8G");
  EXPECT_EQ(arguments_after("m=1", "'m=4G$8G'", "b"), "b m=1");
}

TEST(LastingArguments, NoneIsNeededWhereAPackageHasMadeTheEdit) {
  EXPECT_EQ(drop_in_for("kho=off", "ro kho=off quiet"), "");
  EXPECT_TRUE(has_same_arguments("a \"b=c d\" a", "b=\"c d\" a"));
  EXPECT_FALSE(has_same_arguments("a kho=on kho=off", "a kho=off"));
}

}  // namespace
}  // namespace krepro
