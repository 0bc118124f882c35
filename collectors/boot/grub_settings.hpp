// /etc/default/grub and its drop-ins, as update-grub's shell would read them. Nothing is run.
#pragma once

#include "base/root.hpp"
#include "collectors/boot/shell_words.hpp"

namespace krepro {

struct Assignment {
  std::string file, name, before, after;
};

/// Something that sh reads otherwise than its writer meant.
struct Slip {
  std::string file, what, remedy;
  bool stops_update = false;  ///< update-grub fails on it, so grub.cfg is from before it
};

struct GrubSettings {
  std::vector<std::string> files;
  ShellVariables values;
  std::vector<Assignment> history;  ///< of GRUB's own variables, in order
  std::vector<Slip> slips;

  /// Empty if it is not set.
  std::string value_of(const std::string& name) const;
  /// The one that set it last, or else /etc/default/grub.
  std::string file_of(const std::string& name) const;
};

/// What to take each `if`, `case`, `&&` and `||` for.
enum class Conditions { hold, fail };

GrubSettings read_grub_settings(const Root& root, Conditions conditions);

}  // namespace krepro
