// The number that a search follows. It is stored, so its names are the journal's format.
#pragma once

#include "planners/bisect/model/assessment.hpp"
#include "planners/compare/boot_evidence.hpp"

namespace krepro {

constexpr const char* kCommandTest = "test";  ///< the name of the user's --test

struct NamedFigure {
  Case tested;
  Figure figure;

  std::string title() const { return figure_title(tested, figure); }
  /// For a sentence. The user's own commands give their number no name.
  std::string subject() const { return title() == kCommandTest ? "the number" : title(); }
  /// "92.1 GB/s"
  std::string show(double value) const { return show_amount(value, figure.unit); }
};

struct SoughtFigure {
  std::string name;        ///< its title, or words of it; empty for what a pattern captures
  double known_ratio = 1;  ///< of bad to good, if an earlier run measured that
  Case tested{};           ///< one of the test that gives it

  /// The one with that very title, or else all whose titles have every word of it.
  std::vector<NamedFigure> matches(const std::vector<NamedFigure>& all) const;
};
BOOST_DESCRIBE_STRUCT(SoughtFigure, (), (name, known_ratio, tested))

/// Without the points of a soak, which are only drawn.
std::vector<NamedFigure> figures_in(const BootEvidence& boot);

/// "falls by 10.2% (8.1% to 12%), from 100 GB/s to 89.8 GB/s"
std::string describe_change(const Change& change, const NamedFigure& measured);

}  // namespace krepro
