#pragma once

#include <chrono>

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

struct LogLine {
  std::chrono::microseconds time_us{};  ///< since boot
  std::string text;
  std::int64_t level = 6;  ///< from 0 for an emergency, as printk counts

  bool is_warning() const { return level <= 4; }
};
BOOST_DESCRIBE_STRUCT(LogLine, (), (time_us, text, level))

using LogLines = std::vector<LogLine>;

/// Starts a line of our own, which stands for lines that could not be read.
constexpr std::string_view kLogGap = "krepro: ";

/// The kernel's own messages, from a cursor: each is returned once, starting from boot.
class KernelLog {
 public:
  explicit KernelLog(Root root);

  /// What /dev/kmsg has gained. Cheap enough for every trial, and empty if it cannot be read.
  LogLines poll();

  /// Everything new. Ubuntu keeps /dev/kmsg from users but lets group adm read the journal, so
  /// this may start journalctl: call it between tests, not between trials.
  Reading<LogLines> catch_up();

 private:
  LogLines read_journal();

  Root root_;
  Reading<Fd> device_;
  std::string journal_cursor_;
};

/// Records as /dev/kmsg gives them. What user space wrote there is left out.
LogLines parse_kmsg(std::string_view records);

/// The output of `journalctl -o json`. Sets `cursor` to that of the last entry.
LogLines parse_journal(std::string_view entries, std::string& cursor);

/// As dmesg prints them.
std::string format_log(const LogLines& lines);

}  // namespace krepro
