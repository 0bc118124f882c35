// Which of the options that differ between two kernels is likeliest to matter. No option is named
// here: it goes by where an option sits, how it changed, and what else was seen to change.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace krepro {

struct OptionChange {
  std::string name;       ///< with CONFIG_
  std::string good, bad;  ///< "n" if it is not set, and empty if that kernel has no such option
  double score = 0;       ///< above zero if it can change behaviour
  std::vector<std::string> reasons{};
};

/// Likeliest first. `clues` are words, in lower case, of other things that differ.
std::vector<OptionChange> rank_config_changes(std::string_view good, std::string_view bad,
                                              const std::set<std::string>& clues);

}  // namespace krepro
