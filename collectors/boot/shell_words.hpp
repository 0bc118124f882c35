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

/// Calls `take` with the words of each statement, of which an operator such as > or && is one.
/// It may change `variables` for those that follow.
void for_each_statement(std::string_view script, const ShellVariables& variables,
                        const std::function<void(const std::vector<std::string>&)>& take);

}  // namespace krepro
