// The last lines of a log, and those of each service in it. A container that dies is followed by
// the others' lines, so its own ending may be anywhere.
#pragma once

#include <map>

#include "diagnosis/logs/last_words.hpp"

namespace krepro {

/// "vllm-1" of "vllm-1  | ", or "[pod/vllm-0/server]". Empty if `text` starts with no such prefix.
std::string_view service_of(std::string_view text);

constexpr std::size_t kMaxServices = 128;

class LogEndings {
 public:
  struct Failure {
    std::string_view service;  ///< empty for the log as a whole
    PlacedFinding error;
  };

  /// Each line, before any hit in it. `text` starts with the line, and may cut it or run past it.
  void take_line(std::size_t line, std::string_view text);
  void excuse(std::size_t line);
  void take_progress(std::size_t line);

  /// The line up to which the kClosingLines reach that `service` printed before `line`.
  std::size_t closing_line(std::string_view service, std::size_t line) const;
  /// `ending` and `last_line` are the whole log's, as for LastWords.
  std::vector<Failure> failures(std::string_view ending, std::size_t last_line,
                                const Bystanders& bystanders) const;
  /// If so, the endings of those after the first kMaxServices were not read.
  bool has_too_many_containers() const;

 private:
  struct Line {
    std::size_t number = 0;
    std::string text;  ///< with its line break, and without its prefix
  };

  /// Its lines are numbered as if the log had no others.
  struct Ending {
    std::size_t count = 0;
    std::array<Line, kClosingLines + 1> lines{};
    LastWords last_words{};

    const Line& at(std::size_t own) const { return lines[own % lines.size()]; }
    std::optional<PlacedFinding> failure(const Bystanders& bystanders) const;
  };

  Ending* ending_at(std::size_t line);
  bool is_mostly_prefixed() const { return 2 * prefixed_lines_ > lines_; }
  bool is_container(std::string_view service) const;

  LastWords whole_;
  std::map<std::string, Ending, std::less<>> services_;
  decltype(services_)::value_type* current_ = nullptr;
  std::size_t lines_ = 0, prefixed_lines_ = 0, dropped_lines_ = 0;
  bool has_dropped_a_replica_ = false;
};

}  // namespace krepro
