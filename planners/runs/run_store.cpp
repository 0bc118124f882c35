#include "planners/runs/run_store.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include <csignal>
#include <iostream>
#include <span>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/new_file.hpp"
#include "planners/runs/own_runs.hpp"
#include "planners/runs/run_origin.hpp"

namespace krepro {

std::span<const EmbeddedFile> reproducer_sources();

namespace {

using namespace std::chrono_literals;

bool is_run(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(RunFolder{folder}.journal(), ignored);
}

/// Oldest first, since ids sort by time.
std::vector<std::string> runs_in(const fs::path& store) {
  std::vector<std::string> ids;
  if (!fs::is_directory(store)) return ids;
  for (const fs::path& folder : list_directory(store)) {
    if (is_run(folder)) ids.push_back(folder.filename());
  }
  return ids;
}

}  // namespace

fs::path default_store() { return xdg_folder("XDG_STATE_HOME", "~/.local/state"); }

std::vector<std::string> own_command(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {
      "/usr/bin/env",
      "XDG_CACHE_HOME=" + xdg_folder("XDG_CACHE_HOME", "~/.cache").parent_path().string(),
      "XDG_STATE_HOME=" + default_store().parent_path().string(),
      fs::read_symlink("/proc/self/exe")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

RunFolder create_run(const fs::path& store, const RunPlan& plan,
                     const std::optional<Config>& config, const std::optional<RunFolder>& origin) {
  JournalHeader header{kJournalFormat, KREPRO_VERSION, "", "", plan};
  RunFolder run;
  try {
    // A folder named with --out is the user's to share. The run inside it is not.
    if (store == default_store()) make_private_directory(store);
    fs::create_directories(store);
    do {
      const auto now = std::chrono::system_clock::now();
      const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(now));
      header.id = fmt::format("{:%Y%m%d-%H%M%S}-{:03}", utc, now.time_since_epoch() % 1s / 1ms);
      header.started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", utc);
      run.path = fs::absolute(store / header.id).lexically_normal();
    } while (!make_private_directory(run.path));
    if (config) write_private_file(run.config(), config->text);
    for (const EmbeddedFile& file : reproducer_sources()) {
      write_file(run.reproducer_source() / file.name, file.content);
    }
    if (origin) note_origin(run, *origin);
    create_journal(run.journal(), header);
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot keep a run in {} ({})", store.string(), error.code().message()),
                "Name a folder with room that you may write to, with --out");
  }
  return run;
}

void link_into_default_store(const RunFolder& run) {
  if (is_own_run(run)) return;
  try {
    make_private_directory(default_store());
    fs::create_directory_symlink(run.path, default_store() / run.path.filename());
    sync_directory(default_store());
  } catch (const std::system_error& error) {
    std::cerr << "krepro: resume will not know this run for yours (" << printable(error.what())
              << "). Set XDG_STATE_HOME to a folder that you may write to.\n";
  }
}

std::optional<pid_t> controller_of(const RunFolder& run) {
  const Fd journal(open(run.journal().c_str(), O_RDONLY | O_CLOEXEC));
  if (!journal || flock(journal.get(), LOCK_SH | LOCK_NB) == 0 || !fs::exists(run.controller_pid()))
    return std::nullopt;
  return parse_integer<pid_t>(trim(read_file(run.controller_pid())));
}

void stop_controller(const RunFolder& run) {
  if (is_run(run.path)) write_file(run.stop_mark(), "");
  const std::optional<pid_t> controller = controller_of(run);
  if (!controller || *controller <= 1 || kill(*controller, SIGINT) != 0) return;
  for (const Deadline deadline = after(1min); controller_of(run) && Clock::now() < deadline;)
    pause_for(100ms);
}

void discard_run(const RunFolder& run) {
  std::error_code ignored;
  fs::remove_all(run.path, ignored);
  const fs::path link = default_store() / run.path.filename();
  if (fs::read_symlink(link, ignored) == run.path) fs::remove(link, ignored);
}

RunFolder find_run(const std::string& name) {
  const bool latest = name == "latest";
  const fs::path store = latest ? default_store() : fs::path(name);
  if (!latest && is_run(name)) return {fs::canonical(name)};
  std::vector<std::string> ids = runs_in(store);
  // status, restore and hold take their ssh settings from the latest.
  if (latest) std::erase_if(ids, [&](const std::string& id) { return !is_own_run({store / id}); });
  if (!ids.empty()) return {fs::canonical(store / ids.back())};
  if (is_run(default_store() / name)) return {fs::canonical(default_store() / name)};
  if (latest) throw Error("there is no run in " + store.string(), "Start one with krepro run");
  std::vector<std::string> names = runs_in(default_store());
  names.emplace_back("latest");
  const auto near = nearest(name, names);
  throw Error(fmt::format("there is no run '{}'", name),
              near ? fmt::format("The nearest name is '{}'", *near)
                   : "Name a run's folder, its id, or latest");
}

}  // namespace krepro
