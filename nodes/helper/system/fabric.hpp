// The node's RDMA ports, which each of a session's boots has to find as they were.
#pragma once

#include <map>

#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// From `ip address add`, as NVIDIA's playbook has it, and so lost at each reboot.
struct UnsavedAddress {
  std::string interface, address;  ///< as "192.0.2.1/24"
  std::int64_t mtu = 0;

  std::string name() const { return address + " on " + interface; }
  bool operator==(const UnsavedAddress&) const = default;
};
BOOST_DESCRIBE_STRUCT(UnsavedAddress, (), (interface, address, mtu))
using UnsavedAddresses = std::vector<UnsavedAddress>;

/// The IPv4 GIDs of its live RDMA ports.
std::size_t count_rdma_addresses(const Machine& machine);

/// Those of its live RDMA ports that no network manager knows of.
UnsavedAddresses find_unsaved_addresses(const Machine& machine);

/// Adds those that are missing, and returns any that it could not add.
UnsavedAddresses add_missing_addresses(const Machine& machine, const UnsavedAddresses& addresses);

/// The version of each NIC's, by its RDMA device.
std::map<std::string, std::string> read_nic_firmware(const Machine& machine);

}  // namespace krepro
