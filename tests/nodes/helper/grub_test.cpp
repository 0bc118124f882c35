#include "nodes/helper/system/grub.hpp"

#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::string menu_with(const std::string& loaders) {
  return "function gfxmode {\n\tset gfxpayload=\"${1}\"\n}\nsubmenu 'More' {\n"
         "\tmenuentry 'Linux 7.0.0-10' {\n\t\tlinux /boot/vmlinuz-7.0.0-10 ro\n\t}\n"
         "\tmenuentry 'Linux 7.0.0-1' --class os $menuentry_id_option 'a' "
         "{\n\t\trecordfail\n\t\tsavedefault\n"
         "\t\tsearch --fs-uuid --set=root 12ab\n\t\techo 'Loading'\n" +
         loaders +
         "\t}\n"
         "\tmenuentry 'Linux 7.0.0-1 (recovery mode)' {\n\t\tlinux /boot/vmlinuz-7.0.0-1 "
         "single\n\t}\n}\n";
}

const std::string kMenu = menu_with(
    "\t\tlinux\t/boot/vmlinuz-7.0.0-1 root=UUID=12ab ro  osi=\"Windows 10\" m=4G\\$8G $vt_handoff\n"
    "\t\tinitrd\t/boot/ucode.img /boot/initrd.img-7.0.0-1\n");

TEST(Grub, ReadsThatKernelsOwnEntryAsTheKernelWouldSeeIt) {
  const GrubEntry entry = find_entry(kMenu, "7.0.0-1").value();
  EXPECT_THAT(entry.preamble, ElementsAre("search --fs-uuid --set=root 12ab"));
  EXPECT_EQ(entry.arguments, "root=UUID=12ab ro \"osi=Windows 10\" m=4G$8G");
  EXPECT_THAT(entry.initrds, ElementsAre("/boot/ucode.img", "/boot/initrd.img-7.0.0-1"));
  EXPECT_FALSE(find_entry(kMenu, "7.0.0"));
}

TEST(Grub, RefusesAnEntryThatItCannotFollow) {
  const char* const either =
      "if [ a ]; then\nlinux /boot/vmlinuz-7.0.0-1 a\nelse\nlinux /boot/vmlinuz-7.0.0-1 b\nfi\n";
  for (const char* loaders :
       {"linux /boot/vmlinuz-7.0.0-1 root=$disk\n", "linux /boot/vmlinuz-7.0.0-1 'a\nb'\n",
        "linux /boot/vmlinuz-7.0.0-1 a;b\n", "linux /boot/vmlinuz-7.0.0-1 a>b\n", either}) {
    EXPECT_THAT(error_from([&] { find_entry(menu_with(loaders), "7.0.0-1"); }),
                HasSubstr("cannot follow"));
  }
}

TEST(Grub, AQuoteThatIsNeverClosedLeavesNoEntryToCopy) {
  EXPECT_FALSE(find_entry(menu_with("linux /boot/vmlinuz-7.0.0-1 'a\n"), "7.0.0-1"));
}

TEST(Grub, TheCommandsThatFindTheDiskAreCopiedAsWritten) {
  const std::string menu = menu_with(
      "if [ x$hint = xy ]; then  # a comment\n search '(hd0)'\nfi\nlinux /boot/vmlinuz-7.0.0-1\n");
  EXPECT_THAT(find_entry(menu, "7.0.0-1").value().preamble,
              ElementsAre("search --fs-uuid --set=root 12ab", "if [ x$hint = xy ]; then",
                          "search '(hd0)'", "fi"));
}

TEST(Grub, ArgumentsStayTextAndHomeTriesItsCopyFirst) {
  const GrubEntry home = find_entry(kMenu, "7.0.0-1").value();
  GrubEntry trial = home;
  trial.arguments = "a=\"; halt }\" b=$c it's";
  const std::string menu = render_menu({home, "7.0.0-1", true, trial});
  EXPECT_THAT(
      menu,
      HasSubstr(
          R"(if linux '/boot/vmlinuz-7.0.0-1' 'a=; halt }' 'b=$c' 'it'\''s' $vt_handoff; then)"));
  EXPECT_THAT(
      menu,
      HasSubstr(
          "  boot\n  fi\n  fi\n  set krepro_stage=entered\n  save_env krepro_stage\n  reboot\n}"))
      << "a `boot` that returns has started no kernel";
  const std::string home_entry = menu.substr(0, menu.find("menuentry krepro-trial"));
  EXPECT_THAT(home_entry,
              testing::ContainsRegex("initrd '/boot/ucode.img' '/boot/krepro/initrd.img'.*"
                                     "initrd '/boot/ucode.img' '/boot/initrd.img-7.0.0-1'"));
  EXPECT_THAT(render_menu({home, "7.0.0-1"}),
              AllOf(Not(HasSubstr("krepro/")), Not(HasSubstr("trial")),
                    HasSubstr("set default=krepro-home")));
}

}  // namespace
}  // namespace krepro
