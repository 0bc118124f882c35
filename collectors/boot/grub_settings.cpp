#include "collectors/boot/grub_settings.hpp"

#include <algorithm>
#include <span>

namespace krepro {
namespace {

class SettingsShell {
 public:
  SettingsShell(const Root& root, Conditions conditions)
      : root_(root), holds_(conditions == Conditions::hold) {}

  void source(const std::string& file) {
    const std::string outer = std::exchange(file_, file);
    const std::string script = read_if_there(root_ / file);
    if (contains(script, "\r") || script.starts_with("\xEF\xBB\xBF"))
      note({file, "it has Windows line ends or a byte order mark, which sh takes for text",
            "Save it as plain Unix text", true});
    for_each_statement(script, settings.values, [&](const Statement& statement) {
      const std::vector<std::string>& words = statement.words;
      take(words);
    });
    file_ = outer;
  }

  GrubSettings settings;

 private:
  using Words = std::vector<std::string>;

  static bool is_among(const std::string& word, std::string_view words) {
    return !contains(word, " ") && contains(words, ' ' + word + ' ');
  }

  static bool is_assignment(const std::string& word) {
    const auto end = std::ranges::find_if_not(
        word, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
    return end != word.begin() && end != word.end() && *end == '=';
  }

  static std::string name_in(const std::string& word) { return word.substr(0, word.find('=')); }

  void follow_branches(const std::string& first) {
    if (is_among(first, " if case for while until ") && taken_.size() < kMax)
      taken_.push_back(holds_);
    if (taken_.empty()) return;
    if (is_among(first, " else elif ")) taken_.back() = !holds_;
    if (is_among(first, " fi esac done ")) taken_.pop_back();
  }

  void take(const Words& words) {
    follow_branches(words.front());
    if (std::ranges::count(taken_, false) > 0) return;
    Words command;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (is_among(*word, " && || ")) {
        run(std::exchange(command, {}));
        if (!holds_) return;
      } else if (!is_among(*word, " > >> >& < ")) {
        command.push_back(*word);
      } else if (word + 1 != words.end()) {
        ++word;
        if (!command.empty() && command.back().starts_with("GRUB_") &&
            is_assignment(command.back()))
          note({file_, "sh takes the > in " + name_in(command.back()) + " for a redirection",
                "Put the value in straight quotes"});
      }
    }
    run(command);
  }

  void run(std::span<const std::string> words) {
    while (!words.empty() && (is_among(words[0], " then else do export readonly { ") ||
                              (words[0].ends_with(')') && !is_assignment(words[0]))))
      words = words.subspan(1);
    if (words.empty()) return;
    if (words[0] == "unset") {
      for (const std::string& name : words.subspan(1)) assign(name, "");
    } else if (words[0] == "." && words.size() > 1) {
      if (!contains(words[1], "..") && ++sourced_ < kMax) source(words[1]);
    } else if (std::ranges::all_of(words, is_assignment)) {
      for (const std::string& word : words) assign(name_in(word), word.substr(word.find('=') + 1));
    } else if (words[0].starts_with("GRUB_") &&
               (is_assignment(words[0]) || (words.size() > 1 && words[1].starts_with('=')))) {
      note({file_, "sh takes the line that sets " + name_in(words[0]) + " for a command",
            "Put the value in straight quotes, with no space beside the =", true});
    }
  }

  void assign(const std::string& name, const std::string& value) {
    constexpr std::size_t kLongestHistory = 256;
    if (name.starts_with("GRUB_") && settings.history.size() < kLongestHistory)
      settings.history.push_back({file_, name, settings.value_of(name), value});
    settings.values[name] = value;
  }

  void note(const Slip& slip) {
    if (settings.slips.size() < kMax) settings.slips.push_back(slip);
  }

  static constexpr std::size_t kMax = 32;

  const Root& root_;
  bool holds_;
  std::string file_;
  std::vector<bool> taken_;  ///< each open branch
  std::size_t sourced_ = 0;
};

}  // namespace

std::string GrubSettings::value_of(const std::string& name) const {
  const auto found = values.find(name);
  return found != values.end() ? found->second : "";
}

std::string GrubSettings::file_of(const std::string& name) const {
  const auto last = std::ranges::find(history.rbegin(), history.rend(), name, &Assignment::name);
  return last != history.rend() ? last->file : "/etc/default/grub";
}

GrubSettings read_grub_settings(const Root& root, Conditions conditions) {
  SettingsShell shell(root, conditions);
  for (const fs::path& file : root.matching("/etc/default/{grub,grub.d/*.cfg}")) {
    shell.settings.files.push_back(file);
    shell.source(file);
  }
  return std::move(shell.settings);
}

}  // namespace krepro
