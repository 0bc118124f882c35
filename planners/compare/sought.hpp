// A symptom that a comparison found, as a search looks for it in other boots. It is stored, so its
// names are the journal's format.
#pragma once

#include "planners/compare/boot_evidence.hpp"

namespace krepro {

struct SoughtLoss {
  std::string name;
  std::string probe{};
  std::optional<Case> tested{};
  std::vector<NodeFact> had{};     ///< by the baseline, where the symptom is the lack of it
  std::vector<Figure> measured{};  ///< likewise

  /// Nothing if the boot could not have shown it.
  std::optional<bool> is_shown_by(BootEvidence boot) const;
};
BOOST_DESCRIBE_STRUCT(SoughtLoss, (), (name, probe, tested, had, measured))

struct Loss;
/// `boots` are the comparison's.
SoughtLoss seek(const Loss& loss, const std::vector<BootEvidence>& boots);

}  // namespace krepro
