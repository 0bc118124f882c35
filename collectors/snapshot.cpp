#include "collectors/snapshot.hpp"

namespace krepro {

std::chrono::microseconds time_since_boot() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::steady_clock::now().time_since_epoch());
}

Snapshot take_snapshot(const Root& root) {
  return {time_since_boot(), collect_memory(root), collect_memlock(root),
          collect_rdma_devices(root), collect_tracker(root)};
}

NodeState inspect_node(const Root& root, KernelLog& log) {
  return {collect_identity(root), take_snapshot(root), collect_kernel_config(root), log.catch_up(),
          collect_setup(root)};
}

}  // namespace krepro
