// Finds the lines that the rules know in a log of any size or shape, in constant memory.
#pragma once

#include <functional>

#include "diagnosis/findings/rule.hpp"
#include "diagnosis/scanning/keywords.hpp"
#include "diagnosis/scanning/passage.hpp"

namespace krepro {

/// It refers to the scanner's text, and so lasts only for the call that it is passed to.
class Hit {
 public:
  Hit(const Rule& matched, std::size_t number, std::string_view text, std::size_t at,
      std::size_t keyword, std::optional<Match> match)
      : rule(matched),
        line(number),
        text_(text),
        at_(at),
        keyword_(keyword),
        match_(std::move(match)) {}

  /// Slow for a repeat in a flood, which has not been read yet.
  const Match& match() const;
  /// What stands before it on its line; nothing, if that is too long to be a prefix.
  std::optional<std::string_view> line_start() const;
  /// Its line, and a few on each side.
  std::vector<std::string> context() const;

  const Rule& rule;
  std::size_t line;  ///< from 1

 private:
  std::string_view text_;
  std::size_t at_, keyword_;
  mutable std::optional<Match> match_;
};

class LogScanner {
 public:
  /// A line's number, and about 1,000 bytes from its start on.
  using LineTaker = std::function<void(std::size_t, std::string_view)>;

  /// `take_line` gets each line before `take` gets any hit in it.
  explicit LogScanner(std::function<void(const Hit&)> take, LineTaker take_line = {});

  void feed(std::string_view bytes);
  /// The text has ended, and nothing that is fed later runs on from it. Returns its last 32 KiB,
  /// ending in a line break.
  std::string finish();

  /// The line that it has reached.
  std::size_t line() const { return line_; }
  /// Saves the time of reading errors that no rule knows, while they would change nothing.
  void skip_unknown_errors(bool skips) { skips_unknown_errors_ = skips; }

 private:
  void scan(std::size_t end);
  void begin_line(std::size_t at) const;
  std::uint64_t fingerprint_in_flood(std::size_t keyword, std::size_t at);
  /// Returns how much of what follows is known to hold nothing new.
  std::size_t examine(std::size_t keyword, std::size_t at);

  struct Seen {
    std::uint64_t fingerprint = 0;
    const Rule* rule = nullptr;
  };

  struct Flood {
    std::size_t hits = 0;
    std::string last_line;  ///< from the keyword on; an exact repeat needs no new fingerprint
    std::uint64_t fingerprint = 0;
    std::size_t length = 0;
    bool has_shown_fault = false;
  };

  std::function<void(const Hit&)> take_;
  LineTaker take_line_;
  std::string buffer_;
  std::size_t scanned_ = 0;  ///< of buffer_
  std::size_t line_ = 1;
  bool skips_unknown_errors_ = false;
  std::vector<Flood> floods_;  ///< by keyword
  std::vector<Seen> seen_;
};

}  // namespace krepro
