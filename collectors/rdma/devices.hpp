#pragma once

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

struct Gid {
  std::int64_t index = 0;
  std::string address;
  std::string type;  ///< "RoCE v2" or "IB/RoCE v1"
  std::string netdev;
};
BOOST_DESCRIBE_STRUCT(Gid, (), (index, address, type, netdev))

struct RdmaPort {
  std::int64_t number = 0;
  std::string state;  ///< "ACTIVE", "DOWN", ...
  std::string link_layer;
  Reading<std::string> rate;
  std::string netdev;         ///< empty on InfiniBand
  Reading<std::int64_t> mtu;  ///< of the netdev, from which RoCE takes its own
  std::vector<Gid> gids;
};
BOOST_DESCRIBE_STRUCT(RdmaPort, (), (number, state, link_layer, rate, netdev, mtu, gids))

struct RdmaDevice {
  std::string name;
  Reading<std::string> firmware;
  std::vector<RdmaPort> ports;
};
BOOST_DESCRIBE_STRUCT(RdmaDevice, (), (name, firmware, ports))

/// From sysfs. A kernel without RDMA has no devices, which is a reading like any other.
Reading<std::vector<RdmaDevice>> collect_rdma_devices(const Root& root);

}  // namespace krepro
