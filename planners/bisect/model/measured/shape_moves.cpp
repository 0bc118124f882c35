#include "planners/bisect/model/measured/shape_moves.hpp"

#include <numeric>

namespace krepro {
namespace {

constexpr std::size_t kBins = 24;

/// Of a shape that is worth a thought, beside the likeliest.
double least_chance(double top) { return 2e-4 * top * (1 - top + 1e-9); }

/// The next figure, summed over shapes by their chances.
struct Outlook {
  std::array<double, kBins> bins{};
  double noise = 0;  ///< the entropy that is left once the shape is known

  Outlook& add(const Outlook& other, double times) {
    for (std::size_t bin = 0; bin < kBins; ++bin) bins[bin] += times * other.bins[bin];
    noise += times * other.noise;
    return *this;
  }
  Outlook& operator+=(const Outlook& other) { return add(other, 1); }

  double bits() const {
    const double total = std::reduce(bins.begin(), bins.end());
    double sum = 0;
    for (const double chance : bins) sum -= chance > 0 ? chance * std::log2(chance / total) : 0;
    return sum - noise;
  }
};

/// Where a figure would fall, if it follows `pull` of its candidate's level and has that variance.
class Forecaster {
 public:
  Forecaster(const std::vector<const Shape*>& shapes, double pull, double variance, double stuck)
      : pull_(pull), variance_(variance), stuck_(stuck) {
    // The bins span the shapes that matter most. The levels of the others fall in the outermost.
    const double top = std::ranges::max(shapes, {}, &Shape::chance)->chance;
    double highest = -HUGE_VAL;
    for (const Shape* shape : shapes) {
      if (shape->chance < 20 * least_chance(top)) continue;
      for (const Level* level = shape->levels.data(); level <= &shape->last_level(); ++level)
        lowest_ = std::min(lowest_, pull * level->mean),
        highest = std::max(highest, pull * level->mean);
    }
    lowest_ -= 3 * std::sqrt(variance);
    width_ = (highest + 3 * std::sqrt(variance) - lowest_) / (kBins - 1);
  }

  Outlook of(const Level& level) const {
    const double mean = std::clamp(pull_ * level.mean, lowest_, lowest_ + width_ * (kBins - 1));
    const double variance =
        std::max(variance_ + pull_ * pull_ * level.variance, width_ * width_ / 4);
    Outlook outlook;
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      const double off = lowest_ + width_ * static_cast<double>(bin) - mean;
      outlook.bins[bin] = off * off > 30 * variance ? 0 : std::exp(-off * off / (2 * variance));
    }
    const double total = std::reduce(outlook.bins.begin(), outlook.bins.end());
    for (double& chance : outlook.bins) chance = (1 - stuck_) * chance / total + stuck_ / kBins;
    outlook.noise = outlook.bits();
    return outlook;
  }

 private:
  double pull_, variance_, stuck_;
  double lowest_ = INFINITY, width_ = 0;
};

Level drifted(const Shape& drift, double place) {
  const auto& [first, last, unused] = drift.levels;
  return {std::lerp(first.mean, last.mean, place),
          (1 - place) * (1 - place) * first.variance + place * place * last.variance};
}

std::vector<double> bits_of_boots(const std::vector<const Shape*>& likely, const Shapes& shapes,
                                  const Lineage& lineage, const Groups& groups, double error) {
  const Noise& noise = shapes.noise;
  const Forecaster forecaster(likely, 1, noise.between * noise.between + error, noise.stuck);
  Outlook oldest;
  std::vector<Outlook> gained(groups.count());  // by each hypothesis of a group
  const Shape* drift = nullptr;
  for (const Shape* shape : likely) {
    if (shape->answer == Answer::drift) {
      drift = shape;
      continue;
    }
    Outlook before = forecaster.of(shape->levels[0]);
    oldest.add(before, shape->chance);
    for (std::size_t step = 0; step < shape->steps.size(); ++step) {
      const std::size_t group = shape->steps[step];
      const double each = shape->chance / static_cast<double>(groups.size(group));
      gained[group].add(before, -each);
      gained[group].add(before = forecaster.of(shape->levels.at(step + 1)), each);
    }
  }
  std::vector<double> bits;
  for (Outlook& each : lineage.sum_over_ancestors(
           [&](std::size_t ancestor) -> const Outlook& { return gained[groups.of(ancestor)]; })) {
    if (drift != nullptr)
      each.add(forecaster.of(drifted(*drift, shapes.places[bits.size()])), drift->chance);
    bits.push_back(each.add(oldest, 1).bits());
  }
  return bits;
}

/// The more trials a boot has had, the more the next follows them and not the candidate's level.
double bits_of_staying(const std::vector<const Shape*>& likely, const Shapes& shapes,
                       const Groups& groups, const BootFigures& figures) {
  const BootFigure& boot = figures.boots.back();
  if (boot.scatter == 0) return 0;
  const double between = shapes.noise.between * shapes.noise.between;
  const double pull = boot.error() / (between + boot.error());
  const Forecaster forecaster(likely, pull, boot.scatter + pull * between, shapes.noise.stuck);
  Outlook all;
  for (const Shape* shape : likely) {
    const auto passed = std::ranges::count_if(
        shape->steps, [&](std::size_t group) -> bool { return groups.changed(group)[boot.tried]; });
    all.add(forecaster.of(shape->answer == Answer::drift
                              ? drifted(*shape, shapes.places[figures.tried[boot.tried]])
                              : shape->levels.at(static_cast<std::size_t>(passed))),
            shape->chance);
  }
  return all.bits();
}

}  // namespace

std::vector<Move> moves_among(const Shapes& shapes, const Lineage& lineage, const Groups& groups,
                              const BootFigures& figures, bool is_up, const Costs& costs) {
  std::vector<const Shape*> likely;
  const double top = std::ranges::max(shapes.all, {}, &Shape::chance).chance;
  for (const Shape& shape : shapes.all) {
    if (shape.chance >= least_chance(top)) likely.push_back(&shape);
  }
  // A fresh boot is weighed with one trial, and with as many as buy the most precision a second.
  const double thriftiest =
      std::sqrt(figures.scatter * (costs.boot / costs.trial)) / shapes.noise.between;
  std::vector<Move> moves(lineage.size());
  for (const double trials : std::set{1.0, std::max(1.0, std::round(thriftiest))}) {
    const std::vector<double> bits =
        bits_of_boots(likely, shapes, lineage, groups, figures.scatter / trials);
    for (std::size_t i = 0; i < bits.size(); ++i) {
      const double rate = bits[i] / (costs.boot + trials * costs.trial).count();
      moves[i] = {i, false, std::max(moves[i].bits_per_second, rate)};
    }
  }
  if (is_up) {
    moves.push_back({figures.tried[figures.boots.back().tried], true,
                     bits_of_staying(likely, shapes, groups, figures) / costs.trial.count()});
  }
  return moves;
}

}  // namespace krepro
