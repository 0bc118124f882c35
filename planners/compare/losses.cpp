#include "planners/compare/losses.hpp"

#include <fmt/format.h>

namespace krepro {
namespace {

Loss loss_of(const SymptomResult& result) {
  const Symptom& symptom = result.symptom;
  Loss loss{symptom.gravity, symptom.probe, symptom.name, symptom.name};
  if (symptom.name.starts_with(kLogged)) {
    loss.summary = kLogged + symptom.example;
  } else if (!symptom.example.empty()) {
    loss.summary += ": " + symptom.example;
  }
  for (const Side side : {kBaselineSide, kCandidateSide}) {
    const auto [seen, boots] = result.incidence[side];
    loss.sides[side] = fmt::format("in {} of {}", seen, count_of(boots, "boot"));
  }
  loss.symptom = &result;
  return loss;
}

/// `alike` are one figure's sizes.
Loss loss_of(const std::vector<const FigureResult*>& alike) {
  const FigureResult& worst = **std::ranges::max_element(
      alike, {}, [](const FigureResult* each) { return each->samples.value().severity(); });
  const FigureSamples& samples = worst.samples.value();
  const Figure& figure = worst.figure;
  Figure unsized = figure;
  unsized.bytes.reset();
  const auto [least, most] = samples.loss_interval();
  Loss loss{Gravity::figure, worst.tested.test_name(), figure_title(worst.tested, unsized),
            fmt::format("{} is {} worse ({} to {})", figure_title(worst.tested, figure),
                        show_loss(samples.loss(), figure), show_loss(least, figure),
                        show_loss(most, figure))};
  if (alike.size() > 1)
    loss.summary += ", and worse at " + count_of(alike.size() - 1, "other size");
  for (const Side side : {kBaselineSide, kCandidateSide}) {
    const auto [value, reach] = samples.estimate(side);
    loss.sides[side] =
        fmt::format("{} ± {} in {}", show_amount(value, ""),
                    show_amount(reach < 1e-4 * figure.least_change ? 0 : reach, figure.unit),
                    count_of(worst.values[side].size(), "boot"));
  }
  loss.figure = &worst;
  return loss;
}

std::vector<Loss> losses_that(const CompareState& state,
                              bool (*counts)(Standing, bool is_accepted)) {
  std::vector<Loss> losses;
  for (const SymptomResult& each : state.symptoms) {
    if (counts(each.standing, each.is_accepted)) losses.push_back(loss_of(each));
  }
  std::map<std::pair<std::string, std::string>, std::vector<const FigureResult*>> sweeps;
  for (const FigureResult& each : state.figures) {
    if (counts(each.standing, each.is_accepted))
      sweeps[{each.tested.name(), each.figure.name}].push_back(&each);
  }
  for (const auto& [name, alike] : sweeps) losses.push_back(loss_of(alike));
  std::ranges::stable_sort(losses, {}, [](const Loss& loss) {
    return std::pair(loss.gravity,
                     loss.figure != nullptr ? -loss.figure->samples.value().severity() : 0);
  });
  return losses;
}

}  // namespace

std::vector<Loss> regressions_of(const CompareState& state) {
  return losses_that(state, [](Standing standing, bool is_accepted) {
    return standing == Standing::worse && !is_accepted;
  });
}

std::vector<Loss> suspicions_of(const CompareState& state) {
  std::vector<Loss> losses = losses_that(state, [](Standing standing, bool is_accepted) {
    return (standing == Standing::suspected || standing == Standing::open) && !is_accepted;
  });
  // A figure is also open when it is only noisy.
  std::erase_if(losses, [](const Loss& loss) {
    return loss.figure != nullptr && loss.figure->standing == Standing::open &&
           loss.figure->samples.value().loss_interval().first <= 0;
  });
  return losses;
}

std::vector<Loss> accepted_of(const CompareState& state) {
  return losses_that(state, [](Standing standing, bool is_accepted) {
    return standing != Standing::cleared && is_accepted;
  });
}

std::vector<Loss> shared_failures_of(const CompareState& state) {
  std::vector<Loss> losses;
  for (const SymptomResult& each : state.symptoms) {
    if (each.standing == Standing::cleared && each.symptom.gravity == Gravity::failure)
      losses.push_back(loss_of(each));
  }
  return losses;
}

std::string reason_of(const CompareState& state) {
  if (state.verdict == CompareVerdict::no_worse) return {};
  if (state.wanted) return "it is not over";
  if (const std::vector<Loss> worse = regressions_of(state); !worse.empty())
    return worse.front().summary;
  const std::vector<Loss> suspected = suspicions_of(state);
  if (!state.trouble.empty()) return state.trouble;
  if (suspected.empty()) return "its figures vary too much between boots";
  return suspected.front().summary + ", which may be chance";
}

std::string show_loss(double loss, const Figure& figure) {
  return figure.least_change > 0 ? show_amount(loss, figure.unit)
                                 : fmt::format("{:.0f}%", 100 * loss);
}

}  // namespace krepro
