#include "collectors/boot/cmdline_edit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

/// Kernels cut the whole line at 2,048 bytes, and say nothing.
constexpr std::size_t kLongestEdit = 1024;

void check_text(std::string_view text) {
  if (text.size() > kLongestEdit) {
    throw Error(fmt::format("boot arguments are longer than {} characters", kLongestEdit),
                "Shorten them");
  }
  const auto refuse = [&](const char* cause, const char* next_step) {
    throw Error(fmt::format("boot arguments '{}' {}", text, cause), next_step);
  };
  const auto is_odd = [](unsigned char c) { return (c < ' ' && std::isspace(c) == 0) || c > '~'; };
  if (std::ranges::any_of(text, is_odd)) {
    refuse("are not plain ASCII", "Retype any dash, quote or space that was pasted from a page");
  }
  if (std::ranges::count(text, '"') % 2 != 0) refuse("have an unclosed quote", "Close it");
  for (const std::string_view word : split(text)) {
    if (word == "-" || word.starts_with("--") || word.starts_with('=') || word.starts_with("-=")) {
      refuse("have a word with no name", "Write name=value to set one, or -name to remove one");
    }
  }
}

}  // namespace

CmdlineEdit::CmdlineEdit(std::string_view text) {
  check_text(text);
  for (const KernelArgument& argument : parse_cmdline(text)) {
    if (argument.text.starts_with('-')) {
      removed_.push_back(parse_argument(argument.text.substr(1)));
    } else {
      set_.push_back(argument);
    }
  }
}

std::string CmdlineEdit::apply(std::string_view usual) const {
  std::vector<std::string> words;
  for (const KernelArgument& argument : parse_cmdline(usual)) {
    const bool dropped =
        std::ranges::count(set_, argument.name, &KernelArgument::name) > 0 ||
        std::ranges::any_of(removed_, [&](const auto& each) { return each.matches(argument); });
    if (!dropped) words.push_back(argument.text);
  }
  for (const KernelArgument& argument : set_) words.push_back(argument.text);
  return fmt::format("{}", fmt::join(words, " "));
}

std::optional<std::string> CmdlineEdit::first_unmet(std::string_view observed) const {
  const std::vector<KernelArgument> arguments = parse_cmdline(observed);
  const auto is_ours = [&](const KernelArgument& argument) {
    return std::ranges::any_of(set_, [&](const auto& each) { return each.matches(argument); });
  };
  for (const KernelArgument& wanted : set_) {
    // Another value of the same name could override ours.
    const auto is_wanted = [&](const auto& each) { return wanted.matches(each); };
    const auto is_rival = [&](const auto& each) {
      return each.name == wanted.name && !is_ours(each);
    };
    if (std::ranges::none_of(arguments, is_wanted) || std::ranges::any_of(arguments, is_rival)) {
      return wanted.text;
    }
  }
  for (const KernelArgument& unwanted : removed_) {
    const auto remains = [&](const auto& each) { return unwanted.matches(each) && !is_ours(each); };
    if (std::ranges::any_of(arguments, remains)) return '-' + unwanted.text;
  }
  return std::nullopt;
}

}  // namespace krepro
