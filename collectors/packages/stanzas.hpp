// The one reader of Debian's "Name: value" stanzas: dpkg's status, a .deb's control file,
// apt-cache's output and apt's preferences.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace krepro {

/// A view of the text that it was read from.
struct Stanza {
  std::vector<std::pair<std::string_view, std::string_view>> fields;

  /// The first line of a field's value, whatever the case of its name. Empty if it is absent.
  std::string_view operator[](std::string_view name) const;
};

/// A stanza ends at a blank line, or at a second Package field, since grep drops the blank lines.
void for_each_stanza(std::string_view text, const std::function<void(const Stanza&)>& take);

/// The three words of a Status field, such as "hold ok installed".
struct DpkgStatus {
  explicit DpkgStatus(const Stanza& package);

  std::string_view wanted, flag, state;
};

}  // namespace krepro
