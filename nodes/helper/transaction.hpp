// Installing a candidate through apt, and taking it out again through dpkg, which needs no network
// and works on a system that a power cut has left half changed.
#pragma once

#include "nodes/helper/session.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// Not in the session's folder, since apt reads them as a user of its own.
constexpr const char* kCheckedDebs = "/var/lib/krepro/debs";

struct Transaction {
  InstallPlan install_plan;
  std::string driver{};
  Offers install{};
  Words removals{};
  Changes changes{};
};

/// Simulates it, and changes nothing.
/// `rights` goes before each command that reads a .deb.
Transaction plan_transaction(const Machine& machine, const Home& home, const BootRequest& wanted,
                             const Words& rights = {});

/// Saves the way back first. Returns the release. Throws, and then leaves the rest to roll_back.
std::string install_candidate(const Machine& machine, Session& session, const BootRequest& asked);

/// `wanted`, with copies of its .debs in `folder`, which the user cannot change once they are
/// checked. Throws Error if one is not what the plan hashed.
BootRequest copy_and_check_debs(const Machine& machine, BootRequest wanted, const fs::path& folder);

/// Neither takes out the kernel that is running.
enum class Extent { driver, everything };

/// Puts packages, holds and marks back as they were found. Throws if it cannot.
void roll_back(const Machine& machine, Session& session, Extent extent);

/// The version of the NVIDIA module that this kernel would load; empty if it has none.
std::string module_version(const Machine& machine, const std::string& release);

}  // namespace krepro
