#pragma once

#include "matrix/journal/steps.hpp"

namespace krepro {

/// One figure from one trial. Figures vary far more between boots than within one, so it carries
/// its boot, and statistics count boots.
struct Measurement {
  std::string name;       ///< of its test
  std::string parameter;  ///< the case, where the test has several
  std::string unit;
  Better better = Better::higher;
  double value = 0;
  VisitId boot = 0;
  std::size_t group = 0;  ///< the lane whose nodes it was taken on
};

/// One median for each boot of each thing measured, in the order that they first appear.
std::vector<double> medians_by_boot(const std::vector<Measurement>& measurements);

}  // namespace krepro
