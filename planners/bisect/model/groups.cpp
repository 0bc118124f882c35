#include "planners/bisect/model/groups.hpp"

namespace krepro {

Groups::Groups(const Lineage& lineage, const std::vector<std::size_t>& tried)
    : group_of_(lineage.size() + 1, 1) {
  group_of_.front() = 0;
  group_of_.back() = 2;
  std::size_t count = 3;
  std::vector<std::vector<bool>> held;
  held.reserve(tried.size());
  for (const std::size_t candidate : tried) {
    std::vector<bool>& changes = held.emplace_back(lineage.ancestors(candidate));
    changes.push_back(false);
    std::vector<std::size_t> renamed(2 * count, SIZE_MAX);
    count = 0;
    for (std::size_t hypothesis = 0; hypothesis < group_of_.size(); ++hypothesis) {
      std::size_t& name = renamed[2 * group_of_[hypothesis] + (changes[hypothesis] ? 1 : 0)];
      if (name == SIZE_MAX) name = count++;
      group_of_[hypothesis] = name;
    }
  }
  sizes_.resize(count);
  changed_.resize(count);
  for (std::size_t hypothesis = 0; hypothesis < group_of_.size(); ++hypothesis) {
    const std::size_t group = group_of_[hypothesis];
    if (sizes_[group]++ > 0) continue;
    for (const std::vector<bool>& changes : held) changed_[group].push_back(changes[hypothesis]);
  }
}

}  // namespace krepro
