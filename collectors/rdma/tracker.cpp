#include "collectors/rdma/tracker.hpp"

#include <rdma/rdma_netlink.h>

#include <algorithm>

#include "collectors/rdma/netlink.hpp"

namespace krepro {
namespace {

/// The tracker wraps each list in one attribute, and each item in another.
std::vector<Attributes> list_items(const Attributes& message, int table, int entry) {
  const std::vector<Attributes> tables = message.nested(table);
  return tables.empty() ? tables : tables.front().nested(entry);
}

}  // namespace

TrackedDevice parse_tracker_totals(std::string_view payload) {
  const Attributes message(payload);
  TrackedDevice device;
  device.index = message.u32(RDMA_NLDEV_ATTR_DEV_INDEX).value();
  device.name = message.text(RDMA_NLDEV_ATTR_DEV_NAME).value();
  for (const Attributes& entry :
       list_items(message, RDMA_NLDEV_ATTR_RES_SUMMARY, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY)) {
    device.totals[entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME).value()] =
        entry.u64(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR).value();
  }
  return device;
}

std::vector<MemoryRegion> parse_tracker_regions(std::string_view payload) {
  std::vector<MemoryRegion> regions;
  for (const Attributes& entry :
       list_items(Attributes(payload), RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MR_ENTRY)) {
    regions.push_back(
        {entry.u32(RDMA_NLDEV_ATTR_RES_MRN).value(), entry.u64(RDMA_NLDEV_ATTR_RES_MRLEN).value(),
         entry.u32(RDMA_NLDEV_ATTR_RES_PID), entry.text(RDMA_NLDEV_ATTR_RES_KERN_NAME)});
  }
  return regions;
}

Reading<Tracker> collect_tracker(const Root& root) {
  return try_reading([&] {
    if (!root.is_live()) throw std::runtime_error("only a running node has a resource tracker");
    // Opening the socket would load ib_core on a machine that has no use for it.
    if (!fs::exists(root / "/sys/class/infiniband")) {
      throw std::runtime_error("the kernel has no RDMA support loaded");
    }
    Tracker tracker;
    for (const std::string& totals : dump_rdma(RDMA_NLDEV_CMD_RES_GET)) {
      TrackedDevice& device = tracker.emplace_back(parse_tracker_totals(totals));
      for (const std::string& regions : dump_rdma(RDMA_NLDEV_CMD_RES_MR_GET, device.index)) {
        std::ranges::move(parse_tracker_regions(regions), std::back_inserter(device.regions));
      }
    }
    return tracker;
  });
}

std::vector<MemoryRegion> regions_left_behind(const Tracker& before, const Tracker& after,
                                              const std::set<std::uint32_t>& threads) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> known;
  for (const TrackedDevice& device : before) {
    for (const MemoryRegion& region : device.regions) known.emplace(device.index, region.number);
  }
  std::vector<MemoryRegion> left;
  for (const TrackedDevice& device : after) {
    for (const MemoryRegion& region : device.regions) {
      const bool ours = region.thread ? threads.contains(*region.thread) : !region.kernel_owner;
      if (ours && !known.contains({device.index, region.number})) left.push_back(region);
    }
  }
  return left;
}

}  // namespace krepro
