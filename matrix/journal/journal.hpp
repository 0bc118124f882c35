// A run's record: JSON Lines, only ever appended to, and synced before the next action.
//
// The first line is the header and each later one an Entry. A line counts once its newline is
// written, so a journal cut at any byte is a shorter journal. Damage anywhere else is refused,
// since skipping a line could drop a failure. Rewriting one state file was rejected: a power cut
// could lose the undo of a step already taken.
#pragma once

#include "base/json.hpp"
#include "matrix/journal/history.hpp"

namespace krepro {

/// Raise it, and add a migration, whenever an older journal would be misread.
constexpr int kJournalFormat = 2;

/// Gets the first line, in today's format, and returns how many targets its plan has. It throws if
/// that line is unsound.
using HeaderReader = std::function<std::size_t(const Json& header)>;

/// These take no lock, so they also read a run in progress. They throw Error.
History read_history(const fs::path& file, const HeaderReader& read_header);
Json read_header_line(const fs::path& file);

/// The one writer of a journal.
class Journal {
 public:
  /// Drops a last line that was cut. Throws Error if another process has it open.
  /// `history` gets its entries, now and as they are added, and must outlive it.
  Journal(fs::path file, const HeaderReader& read_header, History& history);

  /// On disk when this returns. After a failure it refuses all further entries.
  void append(Entry entry);

  const History& history() const { return history_; }

 private:
  fs::path path_;
  Fd file_;
  History& history_;
  bool torn_ = false;
};

}  // namespace krepro
