// A line through the boots that are not stuck, and Laplace's approximation around it.
#include "planners/bisect/model/measured/shape_fit.hpp"

namespace krepro {
namespace {

constexpr double kDrift = 0.05;  ///< its prior

struct Line {
  double centre = 0, height = 0, slope = 0;
  double weight = 0, leverage = 0;  ///< the precisions of the height and of the slope

  double at(double place) const { return height + slope * (place - centre); }
  Level level_at(double place) const {
    return {at(place), 1 / weight + (place - centre) * (place - centre) / leverage};
  }
};

struct Spot {
  double place, level, deviation;
  double weight = 1;
};

Line least_squares(const std::vector<Spot>& spots) {
  Line line;
  for (const Spot& spot : spots) {
    line.weight += spot.weight;
    line.centre += spot.weight * spot.place;
    line.height += spot.weight * spot.level;
  }
  line.centre /= line.weight, line.height /= line.weight;
  line.leverage = 1;  // so that a line through one place still has a slope
  for (const Spot& spot : spots) {
    line.leverage += spot.weight * (spot.place - line.centre) * (spot.place - line.centre);
    line.slope += spot.weight * (spot.place - line.centre) * (spot.level - line.height);
  }
  line.slope /= line.leverage;
  return line;
}

}  // namespace

void fit_drift(const BootFigures& figures, const std::vector<double>& places, const Noise& noise,
               double sought, ShapeSink& sink) {
  std::vector<Spot> spots;
  spots.reserve(figures.boots.size());
  for (const BootFigure& boot : figures.boots) {
    const double deviation = noise.deviation(boot);
    spots.push_back(
        {places[figures.tried[boot.tried]], boot.level, deviation, 1 / (deviation * deviation)});
  }
  Line line = least_squares(spots);
  // It narrows by degrees, since the first line is drawn towards the stuck boots.
  for (const double blur : {8.0, 4.0, 2.0, 1.0, 1.0, 1.0}) {
    for (Spot& spot : spots) {
      const double off = spot.level - line.at(spot.place), deviation = blur * spot.deviation;
      const double is_ordinary = noise.ordinary(off, deviation) / noise.density(off, deviation);
      spot.weight = std::max(is_ordinary, 1e-9) / (spot.deviation * spot.deviation);
    }
    line = least_squares(spots);
  }
  double log_fit = -std::log(line.weight / (2 * std::numbers::pi)) / 2;
  for (const Spot& spot : spots)
    log_fit += std::log(noise.density(spot.level - line.at(spot.place), spot.deviation));
  double prior = 0;
  for (int half = -6; half <= 6; ++half) {
    const double unit = 1 / std::sqrt(line.leverage), off = half / 2.0;
    prior += noise.step_density(sought * (line.slope + off * unit)) * std::exp(-off * off / 2) *
             unit / 2;
  }
  if (prior == 0) return;
  sink.add({.answer = Answer::drift, .levels = {line.level_at(0), line.level_at(1)}},
           log_fit + std::log(kDrift * prior / noise.sum_of_step_density()));
}

}  // namespace krepro
