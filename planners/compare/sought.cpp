#include "planners/compare/sought.hpp"

#include "planners/compare/inventory_diff.hpp"
#include "planners/compare/losses.hpp"

namespace krepro {

SoughtLoss seek(const Loss& loss, const std::vector<BootEvidence>& boots) {
  SoughtLoss sought{loss.name, loss.probe, loss.tested()};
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

std::optional<bool> SoughtLoss::is_shown_by(BootEvidence boot) const {
  const CaseEvidence* own = tested ? boot.find(*tested) : nullptr;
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
