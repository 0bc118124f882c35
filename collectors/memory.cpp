#include "collectors/memory.hpp"

#include <algorithm>
#include <array>

namespace krepro {
namespace {

using Fields = std::vector<std::string_view>;

/// Lines of "name value" or "name: value kB".
NamedCounts parse_counts(std::string_view text, bool (*wanted)(std::string_view line)) {
  NamedCounts counts;
  for (const std::string_view line : split(text, "\n")) {
    if (!wanted(line)) continue;
    const Fields words = split(line, ": \t\r");
    if (words.size() >= 2) counts.emplace(words[0], expect_integer(words[1]));
  }
  return counts;
}

bool explains_pinning(std::string_view line) {
  constexpr std::array<std::string_view, 7> kPrefixes = {
      "pgmigrate_", "thp_migration_", "nr_foll_pin_", "nr_free_",
      "cma_alloc_", "pglazyfree",     "oom_kill"};
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return line.starts_with(prefix); });
}

/// "Node 0, zone   Normal   12   7   0 ..."
std::vector<ZoneFreeBlocks> parse_buddyinfo(std::string_view text) {
  std::vector<ZoneFreeBlocks> zones;
  for (const std::string_view line : split_lines(text)) {
    const Fields words = split(line, ", ");
    if (words.size() < 4) throw std::invalid_argument("buddyinfo has a short line");
    ZoneFreeBlocks zone{expect_integer(words[1]), std::string(words[3]), {}};
    for (std::size_t i = 4; i < words.size(); ++i)
      zone.by_order.push_back(expect_integer(words[i]));
    zones.push_back(std::move(zone));
  }
  return zones;
}

/// Each zone has a line "cma 65536", since Linux 5.12.
std::int64_t sum_cma_pages(std::string_view zoneinfo) {
  std::optional<std::int64_t> sum;
  for (const std::string_view line : split(zoneinfo, "\n")) {
    if (const std::string_view field = trim(line); field.starts_with("cma "))
      sum = sum.value_or(0) + expect_integer(split(field).back());
  }
  if (!sum) throw std::invalid_argument("zoneinfo does not count CMA");
  return *sum;
}

PageTypes parse_pagetypeinfo(std::string_view text) {
  constexpr std::size_t kMaxOrders = 24;
  PageTypes types;
  Fields columns;
  for (const std::string_view line : split_lines(text)) {
    const Fields words = split(line, ",> ");
    if (line.starts_with("Pages per block:")) {
      types.pages_per_block = expect_integer(words.back());
    } else if (line.starts_with("Number of mixed blocks")) {
      break;  // page_owner's table, which looks like the one before it
    } else if (line.starts_with("Number of blocks type ")) {
      columns.assign(words.begin() + 4, words.end());
    } else if (line.starts_with("Node") && words.size() > 6 && words[4] == "type") {
      for (std::size_t order = 0; order < std::min(words.size() - 6, kMaxOrders); ++order) {
        types.free_pages[std::string(words[5])] += expect_integer(words[6 + order]) << order;
      }
    } else if (line.starts_with("Node") && words.size() == 4 + columns.size()) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        types.blocks[std::string(columns[i])] += expect_integer(words[4 + i]);
      }
    }
  }
  if (types.blocks.empty()) throw std::invalid_argument("pagetypeinfo has no table of blocks");
  return types;
}

std::vector<std::int64_t> parse_scratch_lengths(std::string_view text) {
  std::vector<std::int64_t> lengths;
  for (const std::string_view word : split(text)) lengths.push_back(expect_integer(word, 16));
  return lengths;
}

}  // namespace

std::optional<std::int64_t> MemoryState::kib(const std::string& key) const {
  if (!meminfo.value || !meminfo.value->contains(key)) return std::nullopt;
  return meminfo.value->at(key);
}

MemoryState collect_memory(const Root& root) {
  const auto text = [&](const char* path) { return read_file(root / path); };
  return {
      try_reading([&] { return parse_counts(text("/proc/meminfo"), [](auto) { return true; }); }),
      try_reading([&] { return parse_counts(text("/proc/vmstat"), explains_pinning); }),
      try_reading([&] { return parse_buddyinfo(text("/proc/buddyinfo")); }),
      try_reading([&] { return sum_cma_pages(text("/proc/zoneinfo")); }),
      try_reading([&] { return parse_pagetypeinfo(text("/proc/pagetypeinfo")); }),
      try_reading(
          [&] { return parse_scratch_lengths(text("/sys/kernel/debug/kho/out/scratch_len")); }),
  };
}

}  // namespace krepro
