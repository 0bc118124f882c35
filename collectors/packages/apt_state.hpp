// What apt has been told to keep back, and what dpkg has left half done.
#pragma once

#include <map>

#include "base/root.hpp"

namespace krepro {

/// A stanza of apt_preferences(5).
struct AptPin {
  std::string file;
  std::vector<std::string> packages{};  ///< names, globs or /patterns/
  std::string pin{};                    ///< as "version 6.17.*"
  std::int64_t priority = 0;
};

struct AptState {
  std::vector<AptPin> pins;                       ///< in the order that apt reads them
  std::map<std::string, std::string> unfinished;  ///< packages, with dpkg's word for their state
};

AptState collect_apt_state(const Root& root);

}  // namespace krepro
