// What `krepro compare` is to show. It is stored, so its names are the journal's format.
#pragma once

#include <array>

#include "matrix/plan/plan.hpp"

namespace krepro {

enum Side : std::size_t { kBaselineSide, kCandidateSide };

template <typename Value>
using BySide = std::array<Value, 2>;

struct Comparison {
  static constexpr const char* kTag = "comparison";
  BySide<std::size_t> targets{0, 1};  ///< indices into Plan::listed_targets
  BySide<std::string> nccls{};
  std::size_t least_boots = 4;          ///< of each side, with every test
  std::vector<std::string> accepted{};  ///< a regression whose name has such a text does not count
  PressureKind most_pressure = PressureKind::cuda;  ///< tests under more are left out

  CellSpec cell_of(Side side, const Plan& plan) const {
    return {plan.targets().at(targets[side]), nccls[side], targets[side]};
  }
};
BOOST_DESCRIBE_STRUCT(Comparison, (), (targets, nccls, least_boots, accepted, most_pressure))

}  // namespace krepro
