// What the helper takes on trust, and what it leaves to the owner.
#include "base/archive/archive.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/session/transaction.hpp"
#include "nodes/helper/system/caller.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(HelperTrust, OnlyTheBytesThatWereHashedAreInstalled) {
  const TempDir dir;
  const Machine machine(Root(dir.path()), System::real());
  const fs::path deb = dir.write("linux-modules.deb", "planned");
  const BootRequest wanted{"", "", {deb}, {sha256_of("planned")}};
  const BootRequest checked = copy_and_check_debs(machine, wanted, dir / "root");
  dir.write("linux-modules.deb", "swapped");
  EXPECT_EQ(read_file(checked.debs.at(0)), "planned");
  EXPECT_THAT(error_from([&] { copy_and_check_debs(machine, wanted, dir / "root"); }),
              HasSubstr("not the file that the plan listed"));
  EXPECT_THAT(error_from([&] {
                copy_and_check_debs(machine, {"", "", {deb}}, dir / "root");
              }),
              HasSubstr("no hash"));
}

TEST(HelperTrust, TheCallerIsWhoSudoSays) {
  const std::map<const char*, const char*> sudo = {
      {"SUDO_USER", "ann"}, {"SUDO_UID", "1001"}, {"SUDO_GID", "50"}};
  for (const auto& [name, value] : sudo) setenv(name, value, 1);
  EXPECT_EQ(Caller::from_sudo().name, "ann");
  EXPECT_THAT(shell_line(Caller::from_sudo().own_rights()), HasSubstr("--reuid=1001 --regid=50"));
  for (const auto& [name, value] : sudo) unsetenv(name);
  EXPECT_EQ(Caller::from_sudo().name, "root");
}

TEST(OwnersFiles, APinIsCommentedOutSoThatALaterEditWinsAndComesBackWhole) {
  const auto default_in = [](const std::string& settings) {
    return last_line(
        run_command({{"sh", "-c", settings + "\necho \"=$GRUB_DEFAULT$GRUB_TOP_LEVEL\""}}, 1min)
            .output);
  };
  for (const std::string pin :
       {"GRUB_DEFAULT=\"1>2\"", "export GRUB_DEFAULT='Advanced>Linux 6.17' # good",
        "GRUB_DEFAULT=saved", "GRUB_TOP_LEVEL=/boot/vmlinuz-6.17"}) {
    const std::string settings = "GRUB_TIMEOUT=0\n" + pin;
    EXPECT_EQ(default_in(comment_out_pin(settings)), "=") << pin;
    EXPECT_EQ(default_in(comment_out_pin(settings) + '\n' + pin), default_in(pin));
    EXPECT_EQ(restore_pin(comment_out_pin(settings)), settings);
  }
  const std::string others =
      "GRUB_DEFAULT=0\nGRUB_DEFAULT=\nGRUB_DEFAULT=2 GRUB_TIMEOUT=5\nif a; then\n  "
      "GRUB_DEFAULT=1\nfi\n\n";
  EXPECT_EQ(comment_out_pin(others), others);
}

TEST(OwnersFiles, AnInitrdThatTheyRemakeIsKeptUnlessATransactionWasCutShort) {
  const TempDir node;
  const Machine root(Root(node.path()), System::real());
  for (const char* file : {"vmlinuz-6", "initrd.img-6", "vmlinuz-7", "initrd.img-7"})
    node.write(fs::path("/boot") / file, "as found");
  Session session;
  session.driver = "";
  session.initrd_stamps = stamp_initrds(root);
  node.write("/boot/initrd.img-7", "the owner's newer one");
  note_remade_initrds(root, session);
  EXPECT_THAT(session.remade_initrds, ElementsAre("7"));
  session.driver.reset();
  note_remade_initrds(root, session);
  EXPECT_THAT(session.remade_initrds, IsEmpty());
}

}  // namespace
}  // namespace krepro
