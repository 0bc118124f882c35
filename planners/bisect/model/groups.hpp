// A hypothesis names the culprit. Candidate 0 stands for "all have the change", and one past the
// last for "none has". Those that no candidate tried so far tells apart are weighed as one group.
#pragma once

#include "planners/bisect/model/lineage.hpp"

namespace krepro {

class Groups {
 public:
  Groups(const Lineage& lineage, const std::vector<std::size_t>& tried);

  std::size_t count() const { return sizes_.size(); }
  std::size_t of(std::size_t hypothesis) const { return group_of_[hypothesis]; }
  std::size_t size(std::size_t group) const { return sizes_[group]; }
  /// Each of the two hypotheses that name no candidate is a group by itself.
  bool names_a_candidate(std::size_t group) const {
    return group != group_of_.front() && group != group_of_.back();
  }
  /// For each of `tried`, whether it has the change if the culprit is in that group.
  const std::vector<bool>& changed(std::size_t group) const { return changed_[group]; }

 private:
  std::vector<std::size_t> group_of_, sizes_;
  std::vector<std::vector<bool>> changed_;
};

}  // namespace krepro
