// What a boot lacks can be told only beside the baseline's boots.
#pragma once

#include "planners/compare/boot_evidence.hpp"

namespace krepro {

/// Gives each boot, of either side, a symptom for each fact or figure that the baseline has had and
/// it lacks, and for each crash record that first shows in the boot after it.
void add_losses(std::vector<BootEvidence>& boots);

/// What differs between the sides in every boot, and is no regression, such as firmware.
std::vector<std::string> list_changes(const std::vector<BootEvidence>& boots);

}  // namespace krepro
