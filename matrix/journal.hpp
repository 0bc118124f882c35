// A run's record: JSON Lines, only ever appended to, and synced before the next action.
//
// The first line is the header and each later one an Entry. A line counts once its newline is
// written, so a journal cut at any byte is a shorter journal. Damage anywhere else is refused,
// since skipping a line could drop a failure. Rewriting one state file was rejected: a power cut
// could lose the undo of a step already taken.
#pragma once

#include "matrix/history.hpp"

namespace krepro {

/// Raise it, and add a migration, whenever an older journal would be misread.
constexpr int kJournalFormat = 1;

struct JournalHeader {
  int format = kJournalFormat;
  std::string krepro_version;
  std::string id;
  std::string started;  ///< UTC, ISO 8601
  Plan plan;
};
BOOST_DESCRIBE_STRUCT(JournalHeader, (), (format, krepro_version, id, started, plan))

struct RunRecord {
  JournalHeader header;
  History history;
};

/// Takes no lock, so it also reads a run in progress. Throws Error.
RunRecord read_journal(const fs::path& file);

/// The one writer of a journal.
class Journal {
 public:
  static void create(const fs::path& file, const JournalHeader& header);

  /// Drops a last line that was cut. Throws Error if another process has it open.
  explicit Journal(fs::path file);

  /// On disk when this returns. After a failure it refuses all further entries.
  void append(Entry entry);

  const RunRecord& record() const { return record_; }

 private:
  fs::path path_;
  Fd file_;
  RunRecord record_;
  bool torn_ = false;
};

}  // namespace krepro
