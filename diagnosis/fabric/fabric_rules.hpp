// Faults of the RoCE fabric's set-up, which spoil a test or are mistaken for the kernel's.
#pragma once

#include "collectors/snapshot.hpp"
#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// A live RoCE port.
struct FabricPort {
  std::string device, netdev;
  std::int64_t number = 1;
  std::optional<std::int64_t> mtu{};
  std::vector<Subnet> addresses{};  ///< its own, IPv4
};
BOOST_DESCRIBE_STRUCT(FabricPort, (), (device, netdev, number, mtu, addresses))

std::vector<FabricPort> fabric_ports(const NodeState& node);

/// Within one node.
Findings diagnose_ports(const NodeState& node);

struct NamedPorts {
  std::string node;
  std::vector<FabricPort> ports;
};

/// Between nodes.
Findings diagnose_links(const std::vector<NamedPorts>& nodes);

}  // namespace krepro
