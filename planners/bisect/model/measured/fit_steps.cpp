// A stuck boot leaves no closed form for a level, so levels are summed over a grid.
#include <numeric>

#include "planners/bisect/model/measured/shape_fit.hpp"

namespace krepro {
namespace {

// The priors, beside the drift's. They were chosen with ./dev bench.
constexpr double kFlat = 0.1, kOneStep = 0.75, kTwoSteps = 0.1;
constexpr double kTheOtherWay = 0.08;  ///< of a step, against one in the direction that is sought
constexpr double kMinorStep = 0.3;

using Curve = std::vector<double>;  ///< over the grid

/// A likelihood over the grid, with its peak taken out.
struct Scaled {
  double log_peak = 0;
  Curve curve{};

  explicit Scaled(Curve logs) : log_peak(std::ranges::max(logs)), curve(std::move(logs)) {
    for (double& each : curve) each = each < log_peak - 12 ? 0 : std::exp(each - log_peak);
  }
};

struct Moments {
  double weight = 0, sum = 0, squares = 0;

  void add(const Moments& other, double times) {
    weight += times * other.weight, sum += times * other.sum, squares += times * other.squares;
  }
  Level level() const {
    const double mean = sum / weight;
    return {mean, std::max(squares / weight - mean * mean, 0.0)};
  }
};

Moments at_level(double level) { return {1, level, level * level}; }

/// The boots on one side of a step.
struct StepSide {
  Curve logs;
  Scaled likelihood{logs};
  /// For a step the way that is sought and for one the other way, and for each level across it:
  /// the levels on this side that lead there.
  std::array<std::vector<Moments>, 2> across{};
};

struct Split {
  std::size_t group;
  double share;  ///< of the candidates
  StepSide before, after;
};

class StepFit {
 public:
  StepFit(const BootFigures& figures, const Groups& groups, const Noise& noise, double sought,
          ShapeSink& sink)
      : groups_(groups), noise_(noise), sought_(sought), sink_(sink) {
    lay_grid(figures);
    all_.resize(grid_.size());
    by_tried_.resize(figures.tried.size(), all_);
    for (const BootFigure& boot : figures.boots) {
      const double deviation = noise.deviation(boot);
      for (std::size_t i = 0; i < grid_.size(); ++i) {
        const double log = std::log(noise.density(boot.level - grid_[i], deviation));
        by_tried_[boot.tried][i] += log, all_[i] += log;
      }
    }
    for (std::size_t group = 0; group < groups.count(); ++group)
      candidates_ += groups.names_a_candidate(group) ? static_cast<double>(groups.size(group)) : 0;
  }

  void run() {
    const Scaled flat(all_);
    const Moments level = moments_of(flat.curve);
    const double log_flat = flat.log_peak + std::log(spacing_ * level.weight);
    sink_.add({.levels = {level.level()}}, std::log(kFlat) + log_flat);
    std::vector<Split> splits;
    for (std::size_t group = 0; group < groups_.count(); ++group) {
      if (!groups_.names_a_candidate(group)) continue;
      const double share = static_cast<double>(groups_.size(group)) / candidates_;
      const std::vector<bool>& changed = groups_.changed(group);
      // With boots on one side only, a step fits as well as none.
      if (std::ranges::count(changed, changed.front()) == std::ssize(changed)) {
        sink_.add({Answer::first_step, {group}, {level.level(), level.level()}},
                  std::log(kOneStep * share) + log_flat);
      } else {
        one_step(
            splits.emplace_back(Split{group, share, side(changed, false), side(changed, true)}));
      }
    }
    for (Split& first : splits) {
      for (Split& second : splits) {
        if (&first != &second && comes_before(first, second)) two_steps(first, second);
      }
    }
  }

 private:
  /// Only near the figures, and finely enough for the mean of them all.
  void lay_grid(const BootFigures& figures) {
    std::vector<double> levels, deviations;
    for (const BootFigure& boot : figures.boots)
      levels.push_back(boot.level), deviations.push_back(noise_.deviation(boot));
    std::ranges::sort(levels);
    const double usual = median_of(deviations);
    spacing_ = usual * std::min(0.7, 2.2 / std::sqrt(static_cast<double>(levels.size())));
    const double margin = usual * (levels.size() < 12 ? 2.5 : 1.5);
    for (const double level : levels) {
      double next =
          grid_.empty() ? level - margin : std::max(level - margin, grid_.back() + spacing_);
      for (; next <= level + margin; next += spacing_) grid_.push_back(next);
    }
    const double each = spacing_ / noise_.sum_of_step_density();
    step_.resize(grid_.size(), Curve(grid_.size()));
    for (std::size_t from = 0; from < grid_.size(); ++from) {
      for (std::size_t to = 0; to < from; ++to)
        step_[from][to] = step_[to][from] = each * noise_.step_density(grid_[from] - grid_[to]);
    }
  }

  Moments moments_of(const Curve& weights) const {
    Moments moments;
    for (std::size_t i = 0; i < grid_.size(); ++i) moments.add(at_level(grid_[i]), weights[i]);
    return moments;
  }

  StepSide side(const std::vector<bool>& changed, bool wanted) const {
    Curve logs(grid_.size());
    for (std::size_t tried = 0; tried < changed.size(); ++tried) {
      if (changed[tried] == wanted)
        std::ranges::transform(logs, by_tried_[tried], logs.begin(), std::plus<>());
    }
    return {std::move(logs)};
  }

  /// `onward` is 1 from the side before a step, and -1 from the side after it.
  const std::vector<Moments>& across(StepSide& side, double onward, std::size_t way) const {
    std::vector<Moments>& reached = side.across.at(way);
    if (!reached.empty()) return reached;
    reached.resize(grid_.size());
    const bool rises = (onward * sought_ > 0) == (way == 0);
    for (std::size_t from = 0; from < grid_.size(); ++from) {
      const double weight = side.likelihood.curve[from] * (way == 0 ? 1 : kTheOtherWay);
      if (weight == 0) continue;
      const Moments own = at_level(grid_[from]);
      for (std::size_t to = rises ? from : 0; to < (rises ? grid_.size() : from); ++to)
        reached[to].add(own, weight * step_[from][to]);
    }
    return reached;
  }

  void one_step(Split& split) {
    const Scaled& after = split.after.likelihood;
    const double log_scale = std::log(kOneStep * split.share * spacing_) +
                             split.before.likelihood.log_peak + after.log_peak;
    if (log_scale + kLogOfMostPoints < sink_.least_log_weight()) return;
    for (const std::size_t way : {0U, 1U}) {
      const std::vector<Moments>& reached = across(split.before, 1, way);
      Moments first, last;
      for (std::size_t i = 0; i < grid_.size(); ++i) {
        first.add(reached[i], after.curve[i]);
        last.add(at_level(grid_[i]), reached[i].weight * after.curve[i]);
      }
      if (first.weight > 0) {
        sink_.add({way == 0 ? Answer::first_step : Answer::reversed,
                   {split.group},
                   {first.level(), last.level()}},
                  log_scale + std::log(first.weight));
      }
    }
  }

  /// Steps on two branches are left out: they look like one of them, and another at the merge.
  bool comes_before(const Split& first, const Split& second) const {
    return std::ranges::equal(groups_.changed(first.group), groups_.changed(second.group),
                              [](bool early, bool late) { return early || !late; });
  }

  void two_steps(Split& first, Split& second) {
    between_.resize(grid_.size());
    for (std::size_t i = 0; i < grid_.size(); ++i)
      between_[i] = first.after.logs[i] - second.after.logs[i];
    const double log_scale = std::log(kTwoSteps * 2 * first.share * second.share * spacing_) +
                             first.before.likelihood.log_peak + std::ranges::max(between_) +
                             second.after.likelihood.log_peak;
    if (log_scale + kLogOfMostPoints < sink_.least_log_weight()) return;
    const Scaled middle(between_);
    for (const auto& [first_way, second_way] : {std::pair(0U, 0U), {0U, 1U}, {1U, 0U}}) {
      const std::vector<Moments>& early = across(first.before, 1, first_way);
      const std::vector<Moments>& late = across(second.after, -1, second_way);
      std::array<Moments, 3> levels;
      for (std::size_t i = 0; i < grid_.size(); ++i) {
        if (middle.curve[i] == 0) continue;
        levels[0].add(early[i], middle.curve[i] * late[i].weight);
        levels[1].add(at_level(grid_[i]), middle.curve[i] * early[i].weight * late[i].weight);
        levels[2].add(late[i], middle.curve[i] * early[i].weight);
      }
      const double log_weight = log_scale + std::log(levels[1].weight);
      if (levels[1].weight == 0 || log_weight < sink_.least_log_weight()) continue;
      const std::array<Level, 3> found = {levels[0].level(), levels[1].level(), levels[2].level()};
      sink_.add({answer_for(found), {first.group, second.group}, found}, log_weight);
    }
  }

  Answer answer_for(const std::array<Level, 3>& levels) const {
    const double first = sought_ * (levels[1].mean - levels[0].mean);
    const double second = sought_ * (levels[2].mean - levels[1].mean);
    // What was lost and won back leaves the ends alike.
    if (std::abs(first + second) < std::max(kMinorStep * std::abs(first), noise_.least_step))
      return Answer::flat;
    if (std::abs(second) < kMinorStep * std::abs(first))
      return first > 0 ? Answer::first_step : Answer::reversed;
    if (std::abs(first) < kMinorStep * std::abs(second))
      return second > 0 ? Answer::second_step : Answer::reversed;
    return Answer::both_steps;
  }

  /// What summing over the grid can add to the product of the peaks.
  static constexpr double kLogOfMostPoints = 1;

  const Groups& groups_;
  const Noise& noise_;
  double sought_;
  ShapeSink& sink_;
  double spacing_ = 0, candidates_ = 0;
  Curve grid_, all_, between_;
  std::vector<Curve> by_tried_;  ///< the log likelihood of each level
  std::vector<Curve> step_;      ///< the prior of a step from one level to another
};

}  // namespace

void fit_steps(const BootFigures& figures, const Groups& groups, const Noise& noise, double sought,
               ShapeSink& sink) {
  StepFit(figures, groups, noise, sought, sink).run();
}

}  // namespace krepro
