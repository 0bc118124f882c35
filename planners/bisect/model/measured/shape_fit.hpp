// How well each shape fits the boots, under one guess at their noise.
#pragma once

#include <functional>

#include "planners/bisect/model/measured/shapes.hpp"

namespace krepro {

/// Takes a shape with the log of its prior times its likelihood, in place of a chance.
class ShapeSink {
 public:
  virtual ~ShapeSink() = default;
  virtual void add(const Shape& shape, double log_weight) = 0;
  /// A shape that weighs less can be left out.
  virtual double least_log_weight() const = 0;
};

/// `sought` is 1 if the search is for a rise in level, and -1 if it is for a fall.
void fit_steps(const BootFigures& figures, const Groups& groups, const Noise& noise, double sought,
               ShapeSink& sink);

void fit_drift(const BootFigures& figures, const std::vector<double>& places, const Noise& noise,
               double sought, ShapeSink& sink);

}  // namespace krepro
