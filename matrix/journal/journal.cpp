#include "matrix/journal/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <fstream>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/new_file.hpp"
#include "matrix/journal/format_one.hpp"

namespace krepro {
namespace {

Json parse_header_line(std::string_view line) {
  Json json = parse_json(line);
  const int format = json.at("format").get<int>();
  if (format > kJournalFormat)
    throw Error(fmt::format("this run has format {}, which is newer than this krepro", format),
                "Upgrade krepro");
  if (format == 1) upgrade_header_of_format_one(json);
  return json;
}

/// Sets `whole_bytes` to the length of the lines that count.
History read_lines(const fs::path& file, const HeaderReader& read_header,
                   std::size_t& whole_bytes) {
  std::ifstream stream(file);
  if (!stream) throw_errno(file);
  History history;
  std::size_t number = 0, cells = 0;
  for (std::string line; std::getline(stream, line) && !stream.eof();) {
    try {
      if (++number == 1) {
        cells = read_header(parse_header_line(line));
      } else {
        history.apply(upgrade_entry_of_format_one(parse_json(line)).get<Entry>());
      }
    } catch (const Error& error) {
      throw error.at(file);
    } catch (const std::exception& error) {
      throw Error(fmt::format("the journal is damaged ({})", error.what()),
                  "Restore it from a copy, or start a new run")
          .at(fmt::format("{}:{}", file.string(), number));
    }
    whole_bytes += line.size() + 1;
  }
  if (stream.bad()) throw_errno(file);
  if (number == 0) throw Error("this run never began", "Start it again with krepro run").at(file);

  for (const Visit& visit : history.visits()) {
    if (visit.step.cell < cells) continue;
    throw Error("the journal names a cell that its plan lacks", "Restore it from a copy").at(file);
  }
  return history;
}

}  // namespace

History read_history(const fs::path& file, const HeaderReader& read_header) {
  std::size_t whole_bytes = 0;
  return read_lines(file, read_header, whole_bytes);
}

Json read_header_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return parse_header_line(line);
}

Journal::Journal(fs::path file, const HeaderReader& read_header, History& history)
    : path_(std::move(file)), file_(open_file(path_, O_WRONLY | O_APPEND)), history_(history) {
  // A POSIX lock would end at any close() of the file, and flock's outlives us for the moment
  // between a child's fork and its exec. So wait that moment out.
  constexpr int kTries = 20;
  for (int tries = 1; flock(file_.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) throw_errno(path_);
    if (tries == kTries) throw Error("another krepro is working on this run", "Wait for it to end");
    usleep(25'000);
  }
  std::size_t whole_bytes = 0;
  history_ = read_lines(path_, read_header, whole_bytes);
  if (ftruncate(file_.get(), static_cast<off_t>(whole_bytes)) != 0) throw_errno(path_);
}

void Journal::append(Entry entry) {
  // An entry after half a line would turn a journal that is cut into one that is damaged.
  if (std::exchange(torn_, true)) throw_errno(path_, EIO);
  write_all(file_.get(), dump_json(entry) + '\n', path_);
  if (fdatasync(file_.get()) != 0) throw_errno(path_);
  history_.apply(std::move(entry));
  torn_ = false;
}

}  // namespace krepro
