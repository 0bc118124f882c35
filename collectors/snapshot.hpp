#pragma once

#include "collectors/identity.hpp"
#include "collectors/kernel_log.hpp"
#include "collectors/memlock.hpp"
#include "collectors/memory.hpp"
#include "collectors/rdma/devices.hpp"
#include "collectors/rdma/tracker.hpp"
#include "collectors/setup.hpp"

namespace krepro {

/// What can change from one trial to the next. Taking one starts no process.
struct Snapshot {
  std::chrono::microseconds time_us{};  ///< since boot
  MemoryState memory;
  Reading<Memlock> memlock;
  Reading<std::vector<RdmaDevice>> rdma_devices;
  Reading<Tracker> tracker;
};
BOOST_DESCRIBE_STRUCT(Snapshot, (), (time_us, memory, memlock, rdma_devices, tracker))

/// All that is known of a node: read once a boot.
struct NodeState {
  static constexpr const char* kTag = "node-state";
  Identity identity;
  Snapshot snapshot;
  Reading<std::string> kernel_config;
  Reading<LogLines> kernel_log;
  Setup setup;
};
BOOST_DESCRIBE_STRUCT(NodeState, (), (identity, snapshot, kernel_config, kernel_log, setup))

std::chrono::microseconds time_since_boot();

Snapshot take_snapshot(const Root& root);

NodeState inspect_node(const Root& root, KernelLog& log);

}  // namespace krepro
