#include "collectors/kernel_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include "base/json.hpp"
#include "base/process.hpp"

namespace krepro {

using namespace std::chrono_literals;

LogLines parse_kmsg(std::string_view records) {
  constexpr std::int64_t kFirstUserPriority = 8;  // facility * 8 + level; the kernel is facility 0
  LogLines lines;
  for (const std::string_view record : split(records, "\n")) {
    // "priority,sequence,microseconds,flags;text". Lines of metadata start with a space.
    const std::size_t semicolon = record.find(';');
    const std::vector<std::string_view> fields = split(record.substr(0, semicolon), ",");
    if (semicolon == std::string_view::npos || fields.size() < 3) continue;
    const auto priority = parse_integer(fields[0]);
    const auto time = parse_integer(fields[2]);
    if (!priority || !time || *priority >= kFirstUserPriority) continue;
    lines.push_back(
        {std::chrono::microseconds(*time), std::string(record.substr(semicolon + 1)), *priority});
  }
  return lines;
}

LogLines parse_journal(std::string_view entries, std::string& cursor) {
  LogLines lines;
  for (const std::string_view text : split(entries, "\n")) {
    // Too much output loses its start, and so the first entry may be cut.
    if (!text.starts_with("{\"") && !text.starts_with("{ \"")) continue;
    const Json entry = parse_json(text);
    cursor = entry.at("__CURSOR").get<std::string>();
    const Json message = entry.value("MESSAGE", Json());
    // The time of receipt, since that is on the same clock as the trials.
    LogLine line{std::chrono::microseconds(
                     expect_integer(entry.at("__MONOTONIC_TIMESTAMP").get<std::string>())),
                 message.is_string() ? message.get<std::string>() : ""};
    if (const Json priority = entry.value("PRIORITY", Json()); priority.is_string())
      line.level = parse_integer(priority.get<std::string>()).value_or(line.level);
    // Text that is not printable UTF-8 comes as an array of bytes.
    if (message.is_array()) {
      for (const Json& byte : message) line.text += static_cast<char>(byte.get<int>());
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::string format_log(const LogLines& lines) {
  std::string text;
  for (const LogLine& line : lines) {
    text += fmt::format("[{:5}.{:06}] {}\n", line.time_us / 1s, (line.time_us % 1s).count(),
                        printable(line.text));
  }
  return text;
}

KernelLog::KernelLog(Root root)
    : root_(std::move(root)),
      device_(try_reading([&] { return open_file(root_ / "/dev/kmsg", O_RDONLY | O_NONBLOCK); })) {}

LogLines KernelLog::poll() {
  constexpr std::size_t kMaxAtOnce = 4 * kMiB;  // a flooding driver must not hold us here
  std::string records;
  std::array<char, 8 * kKiB> record;
  bool overrun = false;
  while (device_.value && records.size() < kMaxAtOnce) {
    const ssize_t size = read(device_.value->get(), record.data(), record.size());
    if (size > 0) {
      records.append(record.data(), static_cast<std::size_t>(size));
    } else if (size < 0 && errno == EPIPE) {
      overrun = true;
    } else {
      break;
    }
  }
  LogLines lines = parse_kmsg(records);
  if (overrun && !lines.empty()) {
    lines.insert(lines.begin(),
                 {lines.front().time_us,
                  std::string(kLogGap) + "the kernel overwrote some lines before they were read"});
  }
  return lines;
}

LogLines KernelLog::read_journal() {
  Command command{{"journalctl", "--dmesg", "--quiet", "--all", "--no-pager", "--output=json",
                   "--output-fields=MESSAGE,PRIORITY"}};
  if (!root_.is_live()) throw std::runtime_error("only a running node has one");
  if (!journal_cursor_.empty()) command.argv.push_back("--after-cursor=" + journal_cursor_);
  const Finished journal = run_command(command, 10s);
  if (!journal.succeeded()) throw std::runtime_error(journal.describe());
  LogLines lines = parse_journal(journal.output, journal_cursor_);
  // A user who may not read the system's journal is shown an empty one.
  if (journal_cursor_.empty()) throw std::runtime_error("no kernel lines; join the group adm");
  return lines;
}

Reading<LogLines> KernelLog::catch_up() {
  if (device_.value) return {poll(), {}};
  Reading<LogLines> lines = try_reading([&] { return read_journal(); });
  if (!lines.value) lines.unavailable = device_.unavailable + "; journal: " + lines.unavailable;
  return lines;
}

}  // namespace krepro
