// Each boot's trials as one figure with its error, since the boot is the unit.
#pragma once

#include "planners/bisect/model/question.hpp"

namespace krepro {

/// Turns values into levels, on which noise adds up and higher is worse. That is their logs, unless
/// one of them has none.
class LevelScale {
 public:
  LevelScale(const Evidence& evidence, bool higher_is_better);

  double level(double value) const;
  double value(double level) const;
  bool is_log() const { return !unit_; }

 private:
  double sign_;
  std::optional<double> unit_;
};

struct BootFigure {
  std::size_t tried = 0;  ///< its candidate's place in BootFigures::tried
  double level = 0;
  double trials = 1;
  double scatter = 0;  ///< the variance of one trial; zero until some boot has had two

  double error() const { return scatter / trials; }
};

struct BootFigures {
  LevelScale scale;
  std::vector<std::size_t> tried;
  std::vector<BootFigure> boots{};
  double scatter = 0;       ///< over all boots
  std::size_t repeats = 0;  ///< the trials that it is known from: all but each boot's first
};

/// Every boot must have a value.
BootFigures figures_by_boot(const Evidence& evidence, bool higher_is_better);

double median_of(std::vector<double> values);

}  // namespace krepro
