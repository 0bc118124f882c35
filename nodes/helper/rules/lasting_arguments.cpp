#include "nodes/helper/rules/lasting_arguments.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/erase.hpp>
#include <set>

#include "base/text.hpp"
#include "collectors/boot/cmdline_edit.hpp"
#include "nodes/helper/system/grub.hpp"

namespace krepro {
namespace {

std::set<std::string> argument_texts(std::string_view cmdline) {
  std::set<std::string> texts;
  for (const KernelArgument& argument : parse_cmdline(cmdline))
    texts.insert(boost::erase_all_copy(argument.text, "\""));
  return texts;
}

/// grub-mkconfig pastes it into its script as it is.
std::string as_grub_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("=,._-:/+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain) ? text : grub_quote(text);
}

std::string lines_to_remove(const std::string& text) {
  std::string pattern;
  for (const char c : as_grub_word(text)) {
    if (std::string_view(R"(\/.*[]^$)").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  const std::string sed = shell_line({"sed", "-e", ":a", "-e", "s/ " + pattern + " / /;ta"});
  return fmt::format("{0}=$(printf ' %s ' \"${0}\" | {2})\n{1}=$(printf ' %s ' \"${1}\" | {2})\n",
                     "GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT", sed);
}

}  // namespace

std::string drop_in_for(const std::string& edit, const std::string& present) {
  const CmdlineEdit change(edit);
  if (!change.first_unmet(present)) return {};
  std::string lines;
  const std::set<std::string> staying = argument_texts(change.apply(present));
  for (const std::string& text : argument_texts(present)) {
    if (!staying.contains(text)) lines += lines_to_remove(text);
  }
  for (const KernelArgument& argument : parse_cmdline(change.apply(""))) {
    lines += fmt::format("GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT \"{}\n",
                         shell_line({as_grub_word(boost::erase_all_copy(argument.text, "\""))}));
  }
  return lines;
}

bool has_same_arguments(std::string_view first, std::string_view second) {
  return argument_texts(first) == argument_texts(second);
}

}  // namespace krepro
