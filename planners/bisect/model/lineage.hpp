// Which candidates hold which others' changes. Parents come before their children, and candidate 0
// is an ancestor of all.
#pragma once

#include <cstdint>
#include <vector>

namespace krepro {

using Parents = std::vector<std::vector<std::size_t>>;

class Lineage {
 public:
  /// One after another, unless `parents` are given.
  explicit Lineage(std::size_t size, const Parents& parents = {});

  std::size_t size() const { return base_.size(); }

  /// With itself, here and below.
  std::vector<bool> ancestors(std::size_t candidate) const;

  /// For every candidate, the sum of `value` over its ancestors.
  template <typename Value>
  auto sum_over_ancestors(const Value& value) const {
    std::vector<std::decay_t<decltype(value(0))>> sums(size());
    for (std::size_t candidate = 0; candidate < size(); ++candidate) {
      sums[candidate] = value(candidate);
      if (candidate > 0) sums[candidate] += sums[base_[candidate]];
      for (const std::size_t other : merged_[candidate]) sums[candidate] += value(other);
    }
    return sums;
  }

 private:
  // A candidate's ancestors are those of its largest parent, and what its other parents add.
  std::vector<std::size_t> base_;
  std::vector<std::vector<std::uint32_t>> merged_;
};

}  // namespace krepro
