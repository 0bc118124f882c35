// What apt would have to do for a kernel and a driver.
#pragma once

#include "nodes/helper/rules/candidates.hpp"

namespace krepro {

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

/// The command that makes it.
Words apt_install(const Transaction& transaction, const Home& home);

/// With home's in place of what `wanted` leaves out. `given` are its .deb files.
std::string driver_of(const BootRequest& wanted, const Home& home);
std::string release_of(const BootRequest& wanted, const Home& home, const Offers& given);

/// The version of the NVIDIA module that this kernel would load; empty if it has none.
std::string module_version(const Machine& machine, const std::string& release);

}  // namespace krepro
