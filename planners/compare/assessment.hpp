// The answer of a comparison so far, and the boot that it wants next.
#pragma once

#include "planners/compare/boot_evidence.hpp"
#include "planners/compare/statistics.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(CompareVerdict, inconclusive, no_worse, worse)

struct SymptomResult {
  Symptom symptom;  ///< as the candidate first showed it
  BySide<Incidence> incidence{};
  Standing standing = Standing::cleared;
  bool is_accepted = false;
};

struct FigureResult {
  Case tested;
  std::size_t test = 0;
  Figure figure;
  BySide<std::vector<double>> values{};    ///< one for each boot
  std::optional<FigureSamples> samples{};  ///< none if it is only drawn, or a side has too few
  Standing standing = Standing::cleared;
  bool is_accepted = false;
};

struct Untested {
  Case tested;
  std::string why;
};

struct CompareState {
  CompareVerdict verdict = CompareVerdict::inconclusive;
  std::string trouble{};  ///< what keeps it from no-worse, beside its symptoms and figures
  BySide<std::size_t> boots{};
  std::vector<SymptomResult> symptoms{};  ///< that the candidate has shown
  std::vector<FigureResult> figures{};
  std::size_t figures_compared = 0;
  std::vector<Untested> untested{};
  std::vector<std::string> changes{};
  std::string first_test{};  ///< of a boot, which is the quickest by default

  /// To run in the next round, by their places among either side's tests. None when it is over.
  /// Within a round it is empty, since the second boot runs what the first did.
  std::optional<std::set<std::size_t>> wanted{};
};

struct CompareRules {
  Comparison asked;
  std::size_t test_count = 0;       ///< of each side
  std::size_t spoiled_allowed = 0;  ///< boots of a side that may show nothing
};

CompareState assess_boots(std::vector<BootEvidence> boots, const CompareRules& rules);

}  // namespace krepro
