#include "nodes/helper/system/grub.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "collectors/boot/cmdline.hpp"
#include "collectors/boot/grub_menu.hpp"

namespace krepro {
namespace {

using Words = std::vector<std::string>;

[[noreturn]] void refuse(const Statement& statement) {
  throw Error(fmt::format("grub.cfg has a line that krepro cannot follow: {}", statement.text),
              "Simplify it in /etc/default/grub, with no GRUB_FORCE_PARTUUID, and run update-grub");
}

/// A word that is a variable is left out.
Words literal_words(const Statement& statement) {
  Words words;
  for (std::size_t i = 0; i < statement.words.size(); ++i) {
    if (statement.expansions[i] == Expansion::inside || contains(statement.words[i], "\n"))
      refuse(statement);
    if (statement.expansions[i] == Expansion::none) words.push_back(statement.words[i]);
  }
  return words;
}

void take_linux_line(GrubEntry& entry, const Statement& statement) {
  const Words words = literal_words(statement);
  if (!entry.image.empty() || words.size() < 2) refuse(statement);
  entry.image = words[1];
  entry.has_vt_handoff =
      contains(statement.text, "$vt_handoff") || contains(statement.text, "${vt_handoff}");
  for (std::size_t i = 2; i < words.size(); ++i) {
    const bool is_operator =
        !words[i].empty() && words[i].find_first_not_of("<>&|") == std::string::npos;
    if (words[i] == "--" || contains(words[i], "\"") || is_operator) refuse(statement);
    entry.arguments +=
        (i > 2 ? " " : "") + (contains(words[i], " ") ? '"' + words[i] + '"' : words[i]);
  }
}

GrubEntry copy_entry(const MenuEntry& source) {
  GrubEntry entry;
  for (const Statement& statement : source.body) {
    const std::string& command = statement.words.front();
    // After a failed trial, recordfail could bring up a menu, and savedefault make it the default.
    if (command == "echo" || command == "recordfail" || command == "savedefault") continue;
    if (command == "linux") {
      take_linux_line(entry, statement);
    } else if (entry.image.empty() && statement.follows_semicolon && !entry.preamble.empty()) {
      entry.preamble.back() += "; " + statement.text;
    } else if (entry.image.empty()) {
      entry.preamble.push_back(statement.text);
    } else if (const Words words = literal_words(statement); command == "initrd") {
      entry.initrds.assign(words.begin() + 1, words.end());
    } else if (command == "devicetree" && words.size() == 2) {
      entry.devicetree = words[1];
    } else {
      refuse(statement);
    }
  }
  return entry;
}

/// GRUB puts quotes back around a word with a space.
std::string linux_line(const GrubEntry& entry) {
  std::string line = "linux " + grub_quote(entry.image);
  for (const KernelArgument& argument : parse_cmdline(entry.arguments)) {
    line += ' ' + grub_quote(boost::replace_all_copy(argument.text, "\"", ""));
  }
  return line +
         (entry.has_vt_handoff && !last_value(entry.arguments, "vt.handoff") ? " $vt_handoff" : "");
}

/// Falls through if anything fails to load.
std::string attempt_boot(const GrubEntry& entry, const std::string& once_loaded = "") {
  Words loaders = {linux_line(entry), "initrd"};
  for (const std::string& initrd : entry.initrds) loaders.back() += ' ' + grub_quote(initrd);
  if (!entry.devicetree.empty()) loaders.push_back("devicetree " + grub_quote(entry.devicetree));
  std::string text;
  for (const std::string& loader : loaders) text += "  if " + loader + "; then\n";
  text += once_loaded + "  boot\n";
  for (std::size_t i = 0; i < loaders.size(); ++i) text += "  fi\n";
  return text;
}

std::string menu_entry(const char* id, const GrubEntry& entry, const std::string& body) {
  return fmt::format("menuentry {0} --id {0} --unrestricted {{\n  {1}\n{2}}}\n", id,
                     fmt::join(entry.preamble, "\n  "), body);
}

std::string note_stage(const char* stage) {
  return fmt::format("  set {0}={1}\n  save_env {0}\n", kStageVariable, stage);
}

GrubEntry private_copy(GrubEntry entry, const std::string& release) {
  const std::filesystem::path folder = std::filesystem::path(entry.image).parent_path() / "krepro";
  entry.image = folder / "vmlinuz";
  for (std::string& initrd : entry.initrds) {
    if (initrd.ends_with('-' + release)) initrd = folder / "initrd.img";
  }
  return entry;
}

}  // namespace

std::optional<GrubEntry> find_entry(std::string_view grub_cfg, const std::string& release) {
  const GrubMenu menu = parse_grub_menu(grub_cfg);
  const auto path =
      path_to_entry(menu, [&](const MenuEntry& entry) { return entry.release == release; });
  return path.empty() ? std::nullopt : std::optional(copy_entry(*path.back()));
}

std::string grub_quote(std::string_view word) {
  return '\'' + boost::replace_all_copy(std::string(word), "'", R"('\'')") + '\'';
}

std::string render_menu(const BootMenu& menu) {
  std::string text = "# A krepro run holds this machine. To end that: krepro restore\n";
  const std::string copy =
      menu.prefers_copy ? attempt_boot(private_copy(menu.home, menu.home_release)) : "";
  text += menu_entry("krepro-home", menu.home, copy + attempt_boot(menu.home));
  // Left to itself, an entry that does not load ends at a menu with no timeout. `boot`
  // returns if the EFI stub cannot start, and that is no panic.
  if (menu.trial) {
    text += menu_entry(kTrialEntry, *menu.trial,
                       note_stage("entered") + attempt_boot(*menu.trial, note_stage("loaded")) +
                           note_stage("entered") + "  reboot\n");
    text += fmt::format(R"(if [ "${{default}}" = {0} ]; then
  load_env next_entry
  if [ "${{next_entry}}" ]; then set default=krepro-home; fi
else
  set default=krepro-home
fi
)",
                        kTrialEntry);
  } else {
    text += "set default=krepro-home\n";
  }
  return text + "if [ \"${timeout}\" = -1 ]; then set timeout=10; fi\n";
}

}  // namespace krepro
