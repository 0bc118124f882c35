// Reads GRUB's settings and its scripts, which quote and expand as sh does. Nothing is ever run.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace krepro {

using ShellVariables = std::map<std::string, std::string>;

/// Stands in a word for what a command would have printed.
constexpr char kUnknownOutput = '\x01';

/// How much of a word came from a variable or a command.
enum class Expansion { none, inside, from_the_start };

struct Statement {
  std::vector<std::string> words;     ///< unquoted; an operator such as > or && is one
  std::vector<Expansion> expansions;  ///< of each word
  std::string text;                   ///< as it is written
  bool follows_semicolon = false;
};

/// `take` may change `variables` for the statements that follow.
void for_each_statement(std::string_view script, const ShellVariables& variables,
                        const std::function<void(const Statement&)>& take);

}  // namespace krepro
