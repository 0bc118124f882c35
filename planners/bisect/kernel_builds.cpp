#include "planners/bisect/kernel_builds.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <iostream>

#include "base/archive/archive.hpp"
#include "base/interrupt.hpp"
#include "base/new_file.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

std::string config_of(const Search& search, const std::vector<std::size_t>& chosen) {
  std::set<std::string> changed;
  std::string added, kept;
  for (const std::size_t index : chosen) {
    const ChangedOption& option = search.options.at(index);
    changed.insert(option.name);
    added += option.bad == "n" ? "# " + option.name + " is not set\n"
                               : option.name + '=' + option.bad + '\n';
  }
  for (const std::string_view line : split_lines(search.good_config)) {
    const auto words = split(line, "# =");
    if (words.empty() || !changed.contains(std::string(words[0]))) kept.append(line) += '\n';
  }
  return kept + added;
}

void step(const std::string& what, const Command& command) {
  const Finished finished = run_command(command, 24h);
  if (!finished.succeeded()) throw lab_error(what + " gave " + finished.describe());
}

/// One checkout serves every commit, so that builds are incremental.
fs::path check_out(const Search& search, const std::string& commit, const fs::path& cache) {
  fs::path tree = cache / ("tree-" + sha256_of(search.tree).substr(0, 12));
  if (!fs::exists(tree / ".git/HEAD")) {
    fs::remove_all(tree);
    step("git clone",
         {{"git", "clone", "--quiet", "--shared", "--no-checkout", "--", search.tree, tree}});
  }
  fs::remove(tree / ".git/index.lock");  // of a run that was killed
  step("git checkout", {{"git", "-C", tree, "checkout", "--quiet", "--force", "--detach", commit}});
  return tree;
}

}  // namespace

fs::path kernel_builder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
         "share/krepro/lab/build-kernel";
}

std::string default_build_command() {
  return shell_line({kernel_builder()}) +
         R"( ${KREPRO_TREE:+--source "$KREPRO_TREE"} ${KREPRO_CONFIG:+--config "$KREPRO_CONFIG"} --lenient bisect)";
}

fs::path build_candidate(const Search& search, const Candidate& probe, const fs::path& log) {
  const fs::path cache = xdg_folder("XDG_CACHE_HOME", "~/.cache") / "builds";
  const std::string config = probe.options ? config_of(search, *probe.options) : "";
  const char* source = std::getenv("KREPRO_KERNEL_SOURCE");
  const fs::path folder =
      cache / sha256_of(fmt::format("{}\n{}\n{}\n{}\n{}", search.build_command, search.build_folder,
                                    probe.commit, config, source != nullptr ? source : ""))
                  .substr(0, 16);
  make_private_directory(cache);
  fs::create_directories(folder);
  const Fd lock = open_file(cache / "lock", O_RDWR | O_CREAT);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) pause_for(1s);
  if (fs::exists(folder / "kernel")) return folder / "kernel";

  std::cerr << "  building " << printable(probe.kernel) << '\n';
  Environment environment = {
      {"KREPRO_CANDIDATE", probe.commit}, {"KREPRO_TREE", ""}, {"KREPRO_CONFIG", ""}};
  if (!probe.commit.empty()) environment["KREPRO_TREE"] = check_out(search, probe.commit, cache);
  if (probe.options) write_file(environment["KREPRO_CONFIG"] = folder / "config", config);
  const Finished built = run_command(
      {{"sh", "-c", R"(cd "$1" && exec sh -c "$0")", search.build_command, search.build_folder},
       environment},
      24h);
  write_file(log, built.errors);
  const fs::path made = search.build_folder / fs::path(last_line(built.output));
  if (!built.succeeded()) throw lab_error(kBuildFailed + built.describe());
  if (!fs::is_regular_file(made))
    throw lab_error(kBuildFailed + std::string("its last line is not the path of a kernel"));
  write_file(folder / "kernel", read_file(made, kGiB));
  return folder / "kernel";
}

}  // namespace krepro
