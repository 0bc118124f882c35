// The kernel's RDMA resource tracker: what `rdma resource show` prints. It needs no root.
#pragma once

#include <map>
#include <set>

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

struct MemoryRegion {
  std::uint32_t number = 0;
  std::uint64_t length = 0;
  /// The thread that registered it; none for the kernel's, a dead one's or another namespace's.
  std::optional<std::uint32_t> thread;
  std::optional<std::string> kernel_owner;
};
BOOST_DESCRIBE_STRUCT(MemoryRegion, (), (number, length, thread, kernel_owner))

struct TrackedDevice {
  std::uint32_t index = 0;
  std::string name;
  std::map<std::string, std::uint64_t> totals;  ///< by the kernel's names: "pd", "mr", "qp", ...
  std::vector<MemoryRegion> regions;
};
BOOST_DESCRIBE_STRUCT(TrackedDevice, (), (index, name, totals, regions))

using Tracker = std::vector<TrackedDevice>;

Reading<Tracker> collect_tracker(const Root& root);

/// The payloads of RDMA_NLDEV_CMD_RES_GET and RDMA_NLDEV_CMD_RES_MR_GET messages.
TrackedDevice parse_tracker_totals(std::string_view payload);
std::vector<MemoryRegion> parse_tracker_regions(std::string_view payload);

/// Regions that appeared between two readings and belong to one of `threads`, or to no one.
/// Other programs' regions are not ours to report.
std::vector<MemoryRegion> regions_left_behind(const Tracker& before, const Tracker& after,
                                              const std::set<std::uint32_t>& threads);

}  // namespace krepro
