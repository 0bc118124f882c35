// Installing a candidate through apt, and taking it out again through dpkg, which needs no network
// and works on a system that a power cut has left half changed.
#pragma once

#include "helper/session.hpp"

namespace krepro {

struct Transaction {
  Prospect prospect;
  std::string driver{};
  Offers install{};
  Words removals{};
  Changes changes{};
};

/// Simulates it, and changes nothing.
Transaction plan_transaction(const Home& home, const Wanted& wanted);

/// Saves the way back first. Returns the release. Throws, and then leaves the rest to roll_back.
std::string install_candidate(Session& session, const Wanted& wanted);

/// Neither takes out the kernel that is running.
enum class Extent { driver, everything };

/// Puts packages, holds and marks back as they were found. Throws if it cannot.
void roll_back(Session& session, Extent extent);

/// The version of the NVIDIA module that this kernel would load; empty if it has none.
std::string module_version(const std::string& release);

}  // namespace krepro
