#include "planners/compare/sought.hpp"

#include <fmt/format.h>

#include "planners/compare/inventory_diff.hpp"
#include "planners/compare/losses.hpp"

namespace krepro {

SoughtLoss seek(const Loss& loss, const std::vector<BootEvidence>& boots) {
  SoughtLoss sought{loss.figure != nullptr ? "" : loss.name, loss.probe, loss.tested()};
  if (loss.figure != nullptr) {
    const FigureSamples& samples = loss.figure->samples.value();
    const double good = samples.estimate(kBaselineSide).first,
                 bad = samples.estimate(kCandidateSide).first;
    Figure& limit = sought.figure.emplace(loss.figure->figure);
    limit.value = limit.least_change > 0 ? std::midpoint(good, bad) : std::sqrt(good * bad);
  }
  if (loss.gravity != Gravity::loss) return sought;
  for (const BootEvidence& boot : boots) {
    if (boot.side != kBaselineSide || !sought.had.empty()) continue;
    std::ranges::copy_if(boot.facts, std::back_inserter(sought.had), [&](const NodeFact& each) {
      return loss.name.starts_with(each.fact.name);
    });
    if (const CaseEvidence* own = sought.tested ? boot.find(*sought.tested) : nullptr;
        own != nullptr && sought.measured.empty())
      sought.measured = own->figures;
  }
  return sought;
}

std::string SoughtLoss::describe() const {
  if (!figure) return name;
  return fmt::format("{} is {} {}", figure_title(tested.value(), *figure),
                     figure->better == Better::higher ? "under" : "over",
                     show_amount(figure->value, figure->unit));
}

std::optional<bool> SoughtLoss::is_shown_by(BootEvidence boot) const {
  const CaseEvidence* own = tested ? boot.find(*tested) : nullptr;
  if (figure) {
    if (own == nullptr) return std::nullopt;
    const auto found = std::ranges::find(own->figures, key_of(*figure), key_of);
    if (found == own->figures.end()) return std::nullopt;
    return figure->better == Better::higher ? found->value < figure->value
                                            : found->value > figure->value;
  }
  const bool could_show =
      boot.spoiled.empty() && !boot.facts.empty() && (!tested || (own != nullptr && own->ran()));
  boot.side = kCandidateSide;
  std::vector<BootEvidence> both = {{.is_over = false, .facts = had}, std::move(boot)};
  if (tested) both.front().cases = {{.tested = *tested, .passed = 1, .figures = measured}};
  add_losses(both);
  if (std::ranges::count(both.back().symptoms, name, &Symptom::name) > 0) return true;
  return could_show ? std::optional(false) : std::nullopt;
}

}  // namespace krepro
