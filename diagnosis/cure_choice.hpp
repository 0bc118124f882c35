// The least invasive way to take nodes clear of a known regression.
#pragma once

#include "diagnosis/check.hpp"

namespace krepro {

/// As `krepro hold` takes them. With neither, it is enough to hold what runs now.
struct CureChoice {
  std::string kernel{}, cmdline{};

  bool operator==(const CureChoice&) const = default;
};

/// Nothing if no node is affected, now or after a restart, or if their state allows no cure.
std::optional<CureChoice> choose_cure(const Checkup& checkup);

}  // namespace krepro
