// One guess at how boots vary, and what it makes likely of a boot and of a step.
#pragma once

#include <cmath>
#include <numbers>

#include "planners/bisect/model/measured/boot_figures.hpp"

namespace krepro {

struct Noise {
  double between = 0;                   ///< the standard deviation between boots
  double stuck = 0;                     ///< the share of boots that are far off
  double least_step = 0;                ///< steps below this are unlikely, or not worth a search
  double stuck_by = std::numbers::ln2;  ///< how far off most of them are: at half speed
  double stuck_alike = 0.5;             ///< the share of them that are off by that much

  double deviation(const BootFigure& boot) const {
    return std::sqrt(between * between + boot.error());
  }

  /// The density of a boot's figure lying `off` above its candidate's level, in an ordinary boot.
  /// It is Student's t with 11 degrees of freedom, since real noise has tails.
  double ordinary(double off, double deviation) const {
    const double base = 1 / (1 + off * off / (11 * deviation * deviation));
    const double cube = base * base * base;
    return (1 - stuck) * 0.39 * cube * cube / deviation;
  }

  /// In any boot. One that is far off by some other amount is more often slow than fast.
  double density(double off, double deviation) const {
    const double reach = std::max(0.2, 4 * deviation);
    const double anywhere =
        (off > 0 ? 1.6 : 0.4) * std::numbers::inv_pi * reach / (reach * reach + off * off);
    const double alike = ordinary(off - stuck_by, deviation) / (1 - stuck);
    return ordinary(off, deviation) + stuck * std::lerp(anywhere, alike, stuck_alike);
  }

  /// The prior density of a step of that size: even in its log, from the least to about threefold.
  double step_density(double size) const {
    if (size <= 0) return 0;
    const double square = size * size / (least_step * least_step);
    const double cut = square * square * square, most = std::max(1.0, 8 * least_step);
    return cut / ((1 + cut) * size * (1 + size * size / (most * most)));
  }
  double sum_of_step_density() const { return std::log(std::max(1 / least_step, 8.0)); }
};

}  // namespace krepro
