#include "reports/analysis/differences.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "collectors/boot/cmdline.hpp"
#include "diagnosis/logs/log_reader.hpp"

namespace krepro {
namespace {

using Values = std::map<std::string, std::string>;
using Found = std::vector<Difference>;

constexpr std::size_t kMaxOfAKind = 5;
constexpr const char* kAbsent = "absent";

void compare(Area area, Values good, Values bad, Found& found) {
  for (const auto& [name, value] : bad) good.try_emplace(name, kAbsent);
  std::size_t count = 0;
  for (const auto& [name, value] : good) {
    const std::string& other = bad.try_emplace(name, kAbsent).first->second;
    if (value != other && count++ < kMaxOfAKind) found.push_back({area, name, value, other});
  }
  if (count > kMaxOfAKind) found.back().note = fmt::format("and {} more", count - kMaxOfAKind);
}

Values arguments_of(const CellResult& cell) {
  Values values;
  const Observed* node = cell.subject_node();
  for (const KernelArgument& argument : parse_cmdline(
           node != nullptr ? node->identity.cmdline.value.value_or("") : cell.asked.cmdline)) {
    if (argument.name == "BOOT_IMAGE" || argument.name.starts_with("krepro.")) continue;
    std::string& value = values[argument.name];
    value += (value.empty() ? "" : " ") + argument.text;
  }
  return values;
}

Values versions_of(const CellResult& cell, const StoredNode& node) {
  Values values;
  if (const std::string driver = value_on(Axis::driver, cell); !driver.empty())
    values["NVIDIA driver"] = driver;
  if (const std::string nccl = value_on(Axis::nccl, cell); !nccl.empty()) values["NCCL"] = nccl;
  for (const RdmaDevice& device :
       node.state.snapshot.rdma_devices.value.value_or(std::vector<RdmaDevice>()))
    values[device.name + " firmware"] = device.firmware.value.value_or(kAbsent);
  return values;
}

Values packages_of(const StoredNode& node) {
  Values values;
  for (const auto& [name, package] : node.state.setup.packages.value.value_or(InstalledPackages()))
    values[name] = package.version;
  return values;
}

/// No two boots have quite the same figures, so only a factor of two counts.
void compare_figures(Area area, const NamedCounts& good, const NamedCounts& bad,
                     const std::function<std::string(std::int64_t)>& show, Found& found) {
  Values before, after;
  for (const auto& [name, value] : good) {
    if (!bad.contains(name) || std::max(value, bad.at(name)) / 2 < std::min(value, bad.at(name)))
      continue;
    before[name] = show(value);
    after[name] = show(bad.at(name));
  }
  compare(area, before, after, found);
}

NamedCounts pools_of(const Observed& node) {
  return {{"CmaTotal", node.cma_total_kib.value_or(0)},
          {"CmaFree", node.cma_free_kib.value_or(0)},
          {"MemTotal", node.mem_total_kib.value_or(0)}};
}

NamedCounts failure_counters(const Snapshot& snapshot) {
  NamedCounts counts = snapshot.memory.vmstat.value.value_or(NamedCounts());
  std::erase_if(counts, [](const auto& each) {
    return !contains(each.first, "fail") && each.first != "oom_kill";
  });
  return counts;
}

Values tracked_in(const Snapshot& snapshot) {
  Values values;
  for (const TrackedDevice& device : snapshot.tracker.value.value_or(Tracker())) {
    for (const auto& [kind, count] : device.totals)
      values[device.name + ' ' + kind] = std::to_string(count);
  }
  return values;
}

/// By their words, so that times, sizes and addresses make no line new.
Values log_lines_of(const StoredNode& node, const std::string& release) {
  // With its sign and padding, which also vary from boot to boot.
  static const RE2 kNumber(R"([ -]*\w*\d\w*)", RE2::Latin1);
  Values lines;
  for (std::string_view line : split_lines(node.kernel_log)) {
    line = trim(line.substr(line.find("] ") + 1));
    if (contains(line, "ommand line") || (!release.empty() && contains(line, release))) continue;
    std::string shape(line);
    RE2::GlobalReplace(&shape, kNumber, "");
    lines.try_emplace(shape, line);
  }
  return lines;
}

void compare_logs(const Values& good, const Values& bad, Found& found) {
  static const RE2 kTrouble("(?i)fail|error|warn|unable|cannot|timeout", RE2::Latin1);
  std::vector<std::pair<int, std::string>> fresh;
  for (const auto& [shape, line] : good.empty() ? Values() : bad) {
    if (!good.contains(shape))
      fresh.emplace_back(!diagnose_log({{{}, line}}).empty() ? 0
                         : RE2::PartialMatch(line, kTrouble) ? 1
                                                             : 2,
                         line);
  }
  std::ranges::sort(fresh);
  for (std::size_t i = 0; i < std::min(fresh.size(), kMaxOfAKind); ++i)
    found.push_back({Area::kernel_log, "new line", kAbsent, fresh[i].second});
  if (fresh.size() > kMaxOfAKind)
    found.back().note = fmt::format("and {} more", fresh.size() - kMaxOfAKind);
}

/// The names of the states that differ, and of the arguments that cure or cause the failure.
std::set<std::string> clues_in(const Found& found, const RunResult& run, const Contrast& contrast) {
  static const RE2 kNextWord("([a-z])([A-Z])");
  std::string names;
  for (const Difference& each : found)
    names += each.area == Area::state || each.area == Area::boot_argument ? each.name + ' ' : "";
  for (const CellResult& cell : run.cells) {
    for (const CellResult* end : {contrast.good, contrast.bad}) {
      const bool flips = cell.verdict == (end == contrast.good ? Verdict::fail : Verdict::pass);
      if (!flips || differing_axes(cell, *end) != std::vector{Axis::cmdline}) continue;
      for (const KernelArgument& argument : parse_cmdline(cell.asked.cmdline))
        names += argument.name + ' ';
    }
  }
  RE2::GlobalReplace(&names, kNextWord, R"(\1 \2)");
  boost::to_lower(names);
  const auto words = split(names, " _.");
  std::set<std::string> clues(words.begin(), words.end());
  for (const char* vague : {"free", "total", "fail"}) clues.erase(vague);
  return clues;
}

}  // namespace

Differences find_differences(const RunResult& run, const Contrast& contrast, const StoredNode& good,
                             const StoredNode& bad) {
  Differences all;
  const Observed* before = contrast.good->subject_node();
  const Observed* after = contrast.bad->subject_node();
  if (before == nullptr || after == nullptr) return all;
  Found& found = all.shown;
  compare(Area::boot_argument, arguments_of(*contrast.good), arguments_of(*contrast.bad), found);
  compare(Area::version, versions_of(*contrast.good, good), versions_of(*contrast.bad, bad), found);
  compare(Area::package, packages_of(good), packages_of(bad), found);
  for (const Regression& each : known_regressions()) {
    compare(Area::state, {{each.label, name_of(exposure_to(each, before->exposures).state)}},
            {{each.label, name_of(exposure_to(each, after->exposures).state)}}, found);
  }
  compare_figures(
      Area::state, pools_of(*before), pools_of(*after),
      [](std::int64_t kib) { return brief_size(static_cast<std::uint64_t>(kib) * kKiB); }, found);
  compare_logs(log_lines_of(good, value_on(Axis::kernel, *contrast.good)),
               log_lines_of(bad, value_on(Axis::kernel, *contrast.bad)), found);
  if (!good.snapshots.empty() && !bad.snapshots.empty()) {
    const Snapshot& good_end = good.snapshots.back().snapshot;
    const Snapshot& bad_end = bad.snapshots.back().snapshot;
    compare_figures(
        Area::state, failure_counters(good_end), failure_counters(bad_end),
        [](std::int64_t count) { return std::to_string(count); }, found);
    compare(Area::tracker, tracked_in(good_end), tracked_in(bad_end), found);
  }
  if (!good.config.empty() && !bad.config.empty())
    all.options = rank_config_changes(good.config, bad.config, clues_in(found, run, contrast));
  for (std::size_t i = 0; i < std::min(all.options.size(), kMaxOfAKind) && all.options[i].score > 0;
       ++i) {
    const OptionChange& option = all.options[i];
    const auto shown = [](const std::string& value) { return value.empty() ? kAbsent : value; };
    found.push_back({Area::config, option.name, shown(option.good), shown(option.bad),
                     fmt::format("{}", fmt::join(option.reasons, "; "))});
  }
  std::ranges::stable_sort(found, {}, &Difference::area);
  return all;
}

Document Differences::describe() const {
  if (shown.empty()) return {};
  Table table = {{"What differs", "Good", "Bad", "Note"}};
  for (const Difference& each : shown) {
    const bool needs_its_area =
        each.area != Area::config && each.area != Area::version && each.area != Area::state;
    table.push_back({(needs_its_area ? name_of(each.area) + ": " : "") + each.name, each.good,
                     each.bad, each.note});
  }
  const std::string rest =
      options.empty() ? ""
                      : fmt::format(" config-diff.txt has all the config options that differ: {}.",
                                    options.size());
  return {table, Paragraph{"The order is a guess from where each sits and what else changed, and "
                           "no test of any one of them." +
                           rest}};
}

}  // namespace krepro
