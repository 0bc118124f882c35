#pragma once

#include "collectors/boot/cmdline.hpp"

namespace krepro {

/// Changes to a node's usual boot arguments. "kho=off" sets one, in place of any of that name;
/// "-kho" removes all of that name, and "-kho=off" only those with that value.
class CmdlineEdit {
 public:
  /// Throws Error for text that a kernel would not take as it was meant.
  explicit CmdlineEdit(std::string_view text);

  std::string apply(std::string_view usual) const;

  /// The first change that `observed` does not show, as it was written.
  std::optional<std::string> first_unmet(std::string_view observed) const;

 private:
  std::vector<KernelArgument> set_, removed_;
};

}  // namespace krepro
