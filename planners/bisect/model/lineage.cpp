#include "planners/bisect/model/lineage.hpp"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <stdexcept>

namespace krepro {

Lineage::Lineage(std::size_t size, const Parents& parents) : base_(size), merged_(size) {
  for (std::size_t candidate = 1; candidate < size; ++candidate) base_[candidate] = candidate - 1;
  if (parents.empty()) return;
  std::vector<boost::dynamic_bitset<>> held(size, boost::dynamic_bitset<>(size));
  held.at(0).set(0);
  for (std::size_t candidate = 1; candidate < size; ++candidate) {
    const std::vector<std::size_t>& own = parents.at(candidate);
    if (own.empty() || std::ranges::max(own) >= candidate)
      throw std::invalid_argument("a candidate's parents do not come before it");
    base_[candidate] =
        own.size() == 1
            ? own[0]
            : std::ranges::max(own, {}, [&](std::size_t parent) { return held[parent].count(); });
    for (const std::size_t parent : own) held[candidate] |= held[parent];
    const boost::dynamic_bitset<> added = held[candidate] - held[base_[candidate]];
    for (std::size_t at = added.find_first(); at < size; at = added.find_next(at))
      merged_[candidate].push_back(static_cast<std::uint32_t>(at));
    held[candidate].set(candidate);
  }
}

std::vector<bool> Lineage::ancestors(std::size_t candidate) const {
  std::vector<bool> held(size());
  for (held[0] = true; candidate > 0; candidate = base_[candidate]) {
    held[candidate] = true;
    for (const std::size_t other : merged_[candidate]) held[other] = true;
  }
  return held;
}

}  // namespace krepro
