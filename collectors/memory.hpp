#pragma once

#include <map>

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

using NamedCounts = std::map<std::string, std::int64_t>;

struct ZoneFreeBlocks {
  std::int64_t node = 0;
  std::string zone;
  std::vector<std::int64_t> by_order;
};
BOOST_DESCRIBE_STRUCT(ZoneFreeBlocks, (), (node, zone, by_order))

/// Summed over all zones, by migrate type: "Movable", "CMA" and so on.
struct PageTypes {
  std::int64_t pages_per_block = 0;
  NamedCounts blocks;
  NamedCounts free_pages;  ///< at least: the kernel stops counting a list at 100,000
};
BOOST_DESCRIBE_STRUCT(PageTypes, (), (pages_per_block, blocks, free_pages))

struct MemoryState {
  Reading<NamedCounts> meminfo;  ///< as the kernel prints it: KiB, but for the HugePages_ counts
  Reading<NamedCounts> vmstat;   ///< the migration, pinning and CMA counters
  Reading<std::vector<ZoneFreeBlocks>> buddyinfo;
  Reading<std::int64_t> zone_cma_pages;  ///< free or not, and with those that CmaTotal leaves out
  Reading<PageTypes> pagetypeinfo;       ///< needs root
  Reading<std::vector<std::int64_t>> kho_scratch_bytes;  ///< needs root, and KHO on

  /// Nothing if the key is absent, which is not the same as zero.
  std::optional<std::int64_t> kib(const std::string& key) const;
};
BOOST_DESCRIBE_STRUCT(MemoryState, (),
                      (meminfo, vmstat, buddyinfo, zone_cma_pages, pagetypeinfo, kho_scratch_bytes))

MemoryState collect_memory(const Root& root);

}  // namespace krepro
