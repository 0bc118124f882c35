// Installing a candidate through apt, and taking it out again through dpkg, which needs no network
// and works on a system that a power cut has left half changed.
#pragma once

#include "nodes/helper/session/install_plan.hpp"
#include "nodes/helper/session/session.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Not in the session's folder, since apt reads them as a user of its own.
constexpr const char* kCheckedDebs = "/var/lib/krepro/debs";

/// Saves the way back first. Returns the release. Throws, and then leaves the rest to roll_back.
std::string install_candidate(const Machine& machine, Session& session, const BootRequest& asked);

/// `wanted`, with copies of its .debs in `folder`, which the user cannot change once they are
/// checked. Throws Error if one is not what the plan hashed.
BootRequest copy_and_check_debs(const Machine& machine, BootRequest wanted, const fs::path& folder);

/// Of the packages that the session has changed, those that stay so, because something else has
/// since installed a package that depends on them.
std::set<std::string> needed_by_others(const Session& session, const Packages& now);

/// Neither takes out the kernel that is running.
enum class Extent { driver, everything };

/// Puts packages, holds and marks back as they were found. Throws if it cannot.
void roll_back(const Machine& machine, Session& session, Extent extent);

}  // namespace krepro
