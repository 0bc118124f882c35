// Where runs are kept, and what a run's folder holds. docs/formats.md lists the files.
#pragma once

#include "matrix/config.hpp"
#include "matrix/journal.hpp"

namespace krepro {

struct RunFolder {
  fs::path path;

  fs::path journal() const { return path / "journal.jsonl"; }
  fs::path config() const { return path / "matrix.toml"; }
  fs::path reproducer_source() const { return path / "repro"; }
  fs::path visits() const { return path / "visits"; }
  fs::path visit(VisitId id) const { return visits() / std::to_string(id); }

  /// What a controller that its node has restarted would have printed.
  fs::path controller_log() const { return path / "controller.log"; }
  fs::path controller_pid() const { return path / "controller.pid"; }
  /// There from when the user stops the run until the user resumes it, so that no boot restarts it.
  fs::path stop_mark() const { return path / "stopped"; }

  /// What came of its one go at the holds, for `status` to show. `resume` then has no other.
  fs::path lift_mark() const { return path / "lifted"; }

  /// Unpacked kernels and the like, which can be made again and are in no report.
  fs::path scratch() const { return path / "scratch"; }
};

/// In a node's folder of a visit that failed. Either may be absent.
constexpr const char* kBugReportFile = "nvidia-bug-report.log.gz";
constexpr const char* kBugReportTroubleFile = "nvidia-bug-report.trouble.txt";

/// $XDG_STATE_HOME/krepro.
fs::path default_store();

/// This program with those arguments, for a unit, which has none of the environment that says where
/// the store and the cache are.
std::vector<std::string> own_command(const std::vector<std::string>& arguments);

/// Makes a run under `store`. Until its journal is there, a folder is not a run.
RunFolder create_run(const fs::path& store, const Plan& plan, const std::optional<Config>& config);

/// Lets `latest` and the run's id find a run that is kept outside the default store.
void link_into_default_store(const RunFolder& run);

/// The process that is working on the run, if one is.
std::optional<pid_t> controller_of(const RunFolder& run);

/// As Ctrl-C would. Returns once it has ended, or at once if there is none.
void stop_controller(const RunFolder& run);

/// For a run that was refused before its first step.
void discard_run(const RunFolder& run);

/// `name` is "latest", a run's id, its folder, or a folder of runs, meaning the newest.
/// Throws Error.
RunFolder find_run(const std::string& name);

}  // namespace krepro
