// What this machine is running now, and who holds it.
#pragma once

#include "nodes/helper/session/session.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

std::string boot_id(const Machine& machine);
std::string running_release(const Machine& machine);
std::string running_arguments(const Machine& machine);
/// Both are empty if there is none.
std::string trial_token(const Machine& machine);
std::string loaded_driver(const Machine& machine);

/// With the kernel and the arguments that the cure was tested with.
bool runs_as_cured(const Machine& machine, const CureRecord& cure);

/// By combination_name, those that have booted here and been reached, and `also`.
Words proven_combinations(const Machine& machine, const std::string& also);
void note_as_proven(const Machine& machine, const std::string& combination);

Home find_home(const Machine& machine);
Blocker held_by(const Session& session);
BootState position(const Machine& machine);

}  // namespace krepro
