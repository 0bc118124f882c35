// What a comparison found, in words.
#pragma once

#include "planners/compare/assessment.hpp"

namespace krepro {

/// One symptom, or one figure at all the sizes where it is worse.
struct Loss {
  Gravity gravity = Gravity::figure;
  std::string probe;
  std::string name;  ///< which --accept takes
  std::string summary;
  BySide<std::string> sides{};  ///< each with its uncertainty
  const SymptomResult* symptom = nullptr;
  const FigureResult* figure = nullptr;  ///< at its worst size

  std::optional<Case> tested() const {
    return figure != nullptr ? std::optional(figure->tested) : symptom->symptom.tested;
  }
};

/// Each gravest first. They point into `state`.
std::vector<Loss> regressions_of(const CompareState& state);
std::vector<Loss> suspicions_of(const CompareState& state);
std::vector<Loss> accepted_of(const CompareState& state);
/// Failures that the candidate shares with the baseline, and so is no worse for.
std::vector<Loss> shared_failures_of(const CompareState& state);

/// Why the answer is not no-worse. It follows "the candidate is worse:" or the like.
std::string reason_of(const CompareState& state);

/// "35%", or "12 MiB" for a figure that has no ratio.
std::string show_loss(double loss, const Figure& figure);

}  // namespace krepro
