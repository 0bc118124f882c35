// A run as its journal has it.
#pragma once

#include "matrix/journal/journal.hpp"
#include "planners/runs/run_plan.hpp"

namespace krepro {

struct JournalHeader {
  int format = kJournalFormat;
  std::string krepro_version;
  std::string id;
  std::string started;  ///< UTC, ISO 8601
  RunPlan plan;
};
BOOST_DESCRIBE_STRUCT(JournalHeader, (), (format, krepro_version, id, started, plan))

struct RunRecord {
  JournalHeader header;
  History history;
};

void create_journal(const fs::path& file, JournalHeader header);

/// Takes no lock, so it also reads a run in progress. Throws Error.
RunRecord read_journal(const fs::path& file);
/// From the first line alone, which may be whole when a later one is not.
JournalHeader read_journal_header(const fs::path& file);

/// A run that this process alone may add to.
struct OpenRun {
  /// Throws Error if another process has it open.
  explicit OpenRun(const fs::path& journal_file);

  RunRecord record;
  Journal journal;
};

}  // namespace krepro
