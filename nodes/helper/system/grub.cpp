#include "nodes/helper/system/grub.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "collectors/boot/cmdline.hpp"

namespace krepro {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kBlanks = " \t";

[[noreturn]] void refuse(std::string_view line) {
  throw Error(fmt::format("grub.cfg has a line that krepro cannot follow: {}", trim(line)),
              "Simplify it in /etc/default/grub, with no GRUB_FORCE_PARTUUID, and run update-grub");
}

/// Takes the word that `rest` starts with, unquoted as GRUB does it.
std::string take_word(std::string_view& rest, std::string_view line) {
  std::string word;
  char quote = 0;
  for (; !rest.empty() && (quote != 0 || !contains(kBlanks, rest.substr(0, 1)));
       rest.remove_prefix(1)) {
    const char letter = rest.front();
    if (letter == '$' && quote != '\'') refuse(line);
    if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
      continue;
    }
    if (letter == '\\' && quote != '\'' && rest.size() > 1) rest.remove_prefix(1);
    word += rest.front();
  }
  if (quote != 0) refuse(line);
  return word;
}

/// A word that is a variable, such as Ubuntu's $vt_handoff for the splash screen, is left out.
Words split_words(std::string_view line) {
  Words words;
  for (std::string_view rest = trim(line); !rest.empty(); rest = trim(rest)) {
    if (rest.starts_with('$')) {
      rest.remove_prefix(std::min(rest.find_first_of(kBlanks), rest.size()));
    } else {
      words.push_back(take_word(rest, line));
    }
  }
  return words;
}

std::string_view command_of(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t"));
}

bool boots(std::string_view line, const std::string& release) {
  const auto words = split(line);
  return words.size() > 1 && words[0] == "linux" && words[1].ends_with("/vmlinuz-" + release);
}

void take_linux_line(GrubEntry& entry, std::string_view line) {
  const Words words = split_words(line);
  if (!entry.image.empty() || words.size() < 2) refuse(line);
  entry.image = words[1];
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "--" || contains(words[i], "\"")) refuse(line);
    entry.arguments +=
        (i > 2 ? " " : "") + (contains(words[i], " ") ? '"' + words[i] + '"' : words[i]);
  }
}

GrubEntry read_entry(const std::vector<std::string_view>& body) {
  GrubEntry entry;
  for (const std::string_view line : body) {
    const std::string_view command = command_of(line);
    // After a failed trial, recordfail could bring up a menu, and savedefault make it the default.
    if (command == "echo" || command == "recordfail" || command == "savedefault" ||
        line.starts_with('#'))
      continue;
    if (command == "linux") {
      take_linux_line(entry, line);
    } else if (entry.image.empty()) {
      entry.preamble.emplace_back(line);
    } else if (const Words words = split_words(line); command == "initrd") {
      entry.initrds.assign(words.begin() + 1, words.end());
    } else if (command == "devicetree" && words.size() == 2) {
      entry.devicetree = words[1];
    } else {
      refuse(line);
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
  return line;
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
  std::optional<std::vector<std::string_view>> body;
  for (const std::string_view raw : split_lines(grub_cfg)) {
    const std::string_view line = trim(raw);
    if (command_of(line) == "menuentry") {
      body.emplace();
    } else if (body && line == "}") {
      if (std::ranges::any_of(*body, [&](std::string_view each) { return boots(each, release); }))
        return read_entry(*body);
      body.reset();
    } else if (body && !line.empty()) {
      body->push_back(line);
    }
  }
  return std::nullopt;
}

std::string grub_quote(std::string_view word) {
  return '\'' + boost::replace_all_copy(std::string(word), "'", R"('\'')") + '\'';
}

std::string render_menu(const BootMenu& menu) {
  std::string text = "# A krepro run holds this machine. To end that: krepro restore\n";
  const std::string copy =
      menu.prefers_copy ? attempt_boot(private_copy(menu.home, menu.home_release)) : "";
  text += menu_entry("krepro-home", menu.home, copy + attempt_boot(menu.home));
  // Left to itself, an entry that does not load ends at a menu with no timeout.
  if (menu.trial) {
    text += menu_entry(
        kTrialEntry, *menu.trial,
        note_stage("entered") + attempt_boot(*menu.trial, note_stage("loaded")) + "  reboot\n");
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
