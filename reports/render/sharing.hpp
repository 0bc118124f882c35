// The one way by which anything that is meant for others leaves a run. Staging takes whole files
// through it.
#pragma once

#include "planners/runs/run_record.hpp"
#include "reports/masking/masker.hpp"

namespace krepro {

/// Has it know this machine and this user, which a run's files need not give away.
void learn_this_machine(Masker& masker);

/// For a text that is made of a run and shared by itself.
std::string mask_for_sharing(const JournalHeader& run, std::string_view text);

}  // namespace krepro
