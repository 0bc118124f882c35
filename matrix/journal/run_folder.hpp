// What a run's folder holds. docs/formats.md lists the files.
#pragma once

#include "matrix/journal/steps.hpp"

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

}  // namespace krepro
