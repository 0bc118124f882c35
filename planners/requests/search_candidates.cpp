#include "planners/requests/search_candidates.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "collectors/packages/package_names.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/cluster/nccl_wheel.hpp"
#include "nodes/ssh/fleet.hpp"
#include "nodes/ssh/releases.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

void check_count(std::size_t count, const std::string& where) {
  if (count < 2)
    throw Error(where + " has fewer than two candidates",
                "Give the good one first, and the bad one last");
  if (count > kMaxCandidates)
    throw Error(fmt::format("{} has over {} candidates", where, kMaxCandidates), "Narrow it down");
}

std::string git(const fs::path& tree, Words words) {
  if (!find_program("git")) throw Error("there is no git", "Run: sudo apt-get install git");
  words.insert(words.begin(), {"git", "-C", tree});
  const Finished finished = run_command({words}, 10min);
  if (!finished.succeeded())
    throw Error(fmt::format("git {} gave {}", words[3], finished.describe()),
                "Check --git, --good and --bad");
  return finished.output;
}

std::optional<std::pair<std::string, std::string>> as_range(const Words& values) {
  std::string first, last;
  if (values.size() != 1 ||
      !RE2::FullMatch(values[0], R"(\s*([^/\s]*\w)\s*\.{2,3}\s*(\w[^/\s]*)\s*)", &first, &last))
    return std::nullopt;
  return std::pair(first, last);
}

std::string version_of(const PlannedKernel& kernel) {
  if (kernel.file.ends_with(".deb") && kernel.release.empty())
    return last_line(run_command({{"dpkg-deb", "--field", kernel.file, "Version"}}, 1min).output);
  return !kernel.release.empty()           ? kernel.release
         : flavour_of(kernel.name).empty() ? ""
                                           : kernel.name;
}

}  // namespace

std::vector<Candidate> candidates_in_file(const fs::path& file) {
  std::string text;
  try {
    text = read_file(file, 16 * kMiB);
  } catch (const std::system_error& error) {
    throw Error(std::string("cannot read ") + error.what(),
                "Name a file with one candidate a line");
  }
  if (text.find('\0') != std::string::npos)
    throw Error(file.string() + " is not plain text", "Save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::vector<Candidate> candidates;
  std::set<std::string_view> seen;
  for (const std::string_view line : split_lines(text)) {
    if (trim(line).empty() || trim(line).starts_with("# ")) continue;
    if (!seen.insert(trim(line)).second)
      throw Error(fmt::format("{} lists '{}' twice", file.string(), trim(line)), "List each once");
    candidates.push_back({std::string(trim(line))});
  }
  check_count(candidates.size(), file);
  return candidates;
}

void take_commits(Search& search, const fs::path& tree, const std::string& first,
                  const std::string& last) {
  const auto resolve = [&](const std::string& name) {
    return last_line(git(tree, {"rev-parse", "--verify", "--end-of-options", name + "^{commit}"}));
  };
  const std::string start = resolve(first);
  const std::string end = resolve(last);
  if (last_line(git(tree, {"merge-base", start, end})) != start)
    throw Error(fmt::format("{} is no ancestor of {}", first, last),
                "Name the older one first, or start from their git merge-base");
  search.over = SearchOver::commit;
  search.tree = last_line(git(tree, {"rev-parse", "--absolute-git-dir"}));
  const std::string listed =
      start + '\n' +
      git(tree, {"rev-list", "--topo-order", "--reverse", "--parents",
                 fmt::format("--max-count={}", kMaxCandidates), start + ".." + end});
  std::map<std::string_view, std::size_t> places;
  for (const std::string_view line : split_lines(listed)) {
    const auto commits = split(line);
    std::vector<std::size_t>& parents = search.parents.emplace_back();
    // A parent outside the range is one that `first` has already.
    for (std::size_t i = 1; i < commits.size(); ++i)
      parents.push_back(places.contains(commits[i]) ? places[commits[i]] : 0);
    if (parents.empty() && !places.empty()) parents = {0};
    places.emplace(commits[0], places.size());
    search.candidates.push_back(
        {.kernel = std::string(commits[0]), .commit = std::string(commits[0])});
  }
  check_count(search.candidates.size(), first + ".." + last);
}

Words versions_between(Words all, const std::string& first, const std::string& last) {
  if (!is_older_version(first, last))
    throw Error(fmt::format("{} is not older than {}", first, last), "Name the older one first");
  std::erase_if(all, [&](const std::string& each) {
    return !is_older_version(first, each) || !is_older_version(each, last);
  });
  all.insert(all.end(), {first, last});
  std::ranges::sort(all, is_older_version);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

PlanOverrides expand_ranges(const std::optional<Config>& config, PlanOverrides overrides) {
  for (Words* values : {&overrides.kernels, &overrides.drivers, &overrides.nccls}) {
    const auto range = as_range(*values);
    if (!range) continue;
    *values = {range->first, range->second};
    const RunPlan plan = RunPlan{make_plan(config, overrides)};
    Fleet fleet(plan.ssh);
    fleet.connect();
    const Host* host = plan.backend().has_fleet ? &fleet.hosts().front() : nullptr;
    if (host == nullptr && values != &overrides.nccls)
      throw Error("only real machines' apt can fill in a range", "Name each kernel with --qemu");
    const Words all = values == &overrides.kernels   ? kernels_on(*host, range->first)
                      : values == &overrides.drivers ? drivers_on(*host)
                      : host != nullptr ? published_nccl_versions(host->facts().architecture,
                                                                  host->facts().driver)
                                        : published_nccl_versions(guest_architecture().name);
    *values = versions_between(all, range->first, range->second);
  }
  return overrides;
}

void take_axis(Search& search, const RunPlan& plan) {
  if ((plan.kernels.size() > 1 ? 1 : 0) + (plan.drivers.size() > 1 ? 1 : 0) +
              (plan.nccls.size() > 1 ? 1 : 0) !=
          1 ||
      plan.cmdlines.size() > 1) {
    throw Error("a bisection needs several kernels, drivers or NCCLs, and one value of all else",
                "Give a list or OLD..NEW for one of them; for more than that, use krepro run and "
                "then krepro bisect --from latest");
  }
  search.over = plan.kernels.size() > 1   ? SearchOver::kernel
                : plan.drivers.size() > 1 ? SearchOver::driver
                                          : SearchOver::nccl;
  std::vector<std::pair<std::string, Candidate>> by_version;
  for (const CellSpec& cell : plan.cells()) {
    const std::string version = search.over == SearchOver::kernel
                                    ? version_of(plan.kernels.at(by_version.size()))
                                : search.over == SearchOver::driver ? cell.driver
                                : is_nccl_version(cell.nccl)        ? cell.nccl
                                                                    : "";
    by_version.emplace_back(version, Candidate{cell.kernel, cell.cmdline, cell.driver, cell.nccl});
  }
  if (std::ranges::none_of(by_version, [](const auto& each) { return each.first.empty(); }))
    std::ranges::stable_sort(by_version, is_older_version,
                             [](const auto& each) { return std::string_view(each.first); });
  for (const auto& [version, probe] : by_version) {
    if (std::ranges::count(search.candidates, probe) == 0) search.candidates.push_back(probe);
  }
  check_count(search.candidates.size(), "the list");
}

}  // namespace krepro
