#include "collectors/boot/grub_menu.hpp"

#include <cstring>

namespace krepro {
namespace {

MenuEntry open_entry(const std::vector<std::string>& words) {
  const auto option = std::ranges::find(words, "--id");
  return {words.at(1), option != words.end() && option + 1 != words.end() ? option[1] : ""};
}

void add_to_entry(MenuEntry& entry, const Statement& statement) {
  const std::vector<std::string>& words = statement.words;
  entry.body.push_back(statement);
  if (words.front() == "linux" && words.size() > 1 && contains(words[1], "vmlinuz-")) {
    entry.release = words[1].substr(words[1].rfind("vmlinuz-") + std::strlen("vmlinuz-"));
    entry.arguments = trim(fmt::format("{}", fmt::join(words.begin() + 2, words.end(), " ")));
  } else if (words.front() == "initrd") {
    entry.loads_initrd |= words.size() > 1 && !words.back().ends_with("code.img");  // microcode
  }
}

void close_entry(std::vector<MenuEntry>& open) {
  MenuEntry entry = std::move(open.back());
  open.pop_back();
  if (!entry.title.empty()) open.back().entries.push_back(std::move(entry));
}

std::vector<const MenuEntry*> path_among(const std::vector<MenuEntry>& entries,
                                         const std::function<bool(const MenuEntry&)>& is_wanted) {
  for (const MenuEntry& entry : entries) {
    std::vector<const MenuEntry*> path = path_among(entry.entries, is_wanted);
    if (path.empty() && !is_wanted(entry)) continue;
    path.insert(path.begin(), &entry);
    return path;
  }
  return {};
}

}  // namespace

ShellVariables read_grubenv(const Root& root) {
  ShellVariables variables;
  const std::string block = read_if_there(root / "/boot/grub/grubenv");
  for (const std::string_view line : split_lines(block)) {
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos)
      variables.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  return variables;
}

GrubMenu parse_grub_menu(std::string_view script, ShellVariables grubenv) {
  constexpr std::size_t kDeepest = 16;
  grubenv["menuentry_id_option"] = "--id";
  grubenv.erase("next_entry");  // so that the lasting default is the one that is seen
  GrubMenu menu;
  std::vector<MenuEntry> open(1);  // a function is an entry with no title
  for_each_statement(script, grubenv, [&](const Statement& statement) {
    const std::vector<std::string>& words = statement.words;
    const std::string& command = words.front();
    if (words.back() == "{" && words.size() > 1 && open.size() < kDeepest) {
      open.push_back(command == "menuentry" || command == "submenu" ? open_entry(words)
                                                                    : MenuEntry{});
    } else if (open.size() > 1) {
      command == "}" ? close_entry(open) : add_to_entry(open.back(), statement);
    } else if (command == "set" && words.back().starts_with("default=")) {
      menu.default_entry = words.back().substr(std::strlen("default="));
    }
  });
  menu.entries = std::move(open.front().entries);
  return menu;
}

std::vector<const MenuEntry*> path_to_entry(
    const GrubMenu& menu, const std::function<bool(const MenuEntry&)>& is_wanted) {
  return path_among(menu.entries, is_wanted);
}

}  // namespace krepro
