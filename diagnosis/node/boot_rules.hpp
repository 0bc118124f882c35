// Whether a node will come back from a restart, and with the arguments that it needs.
#pragma once

#include "collectors/boot/boot_setup.hpp"
#include "collectors/snapshot.hpp"
#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// What would leave a headless node unreachable if GRUB booted `entry`.
Findings find_boot_hazards(const MenuEntry& entry, const BootSetup& boot, const NodeState& now);

Findings find_missing_arguments(const MenuEntry& entry, const BootSetup& boot,
                                const NodeState& now);

/// `wanted` may be one item of a list, as in "initcall_blacklist=a,b".
bool has_argument(std::string_view cmdline, std::string_view wanted);

/// How to mend the setting that last took `wanted` out of the command line, if one did.
std::optional<std::string> remedy_for_override(const GrubSettings& settings,
                                               std::string_view wanted);

}  // namespace krepro
