// Finds the known wordings in a log of any size or shape, in constant memory.
#pragma once

#include <functional>

#include "diagnosis/keywords.hpp"
#include "diagnosis/passage.hpp"
#include "diagnosis/wordings.hpp"

namespace krepro {

struct Hit {
  Sign sign;
  std::size_t line = 0;  ///< from 1
  Match match{};         ///< empty for a repeat of an earlier hit
};

class LogScanner {
 public:
  explicit LogScanner(std::function<void(const Hit&)> take);

  void feed(std::string_view bytes);
  /// The text has ended, and nothing that is fed later runs on from it.
  void finish();

 private:
  void scan(std::size_t end);
  /// Returns how much of what follows is known to hold nothing new.
  std::size_t examine(std::size_t keyword, std::size_t at);
  std::optional<Hit> read_around(std::size_t keyword, std::size_t at) const;

  struct Seen {
    std::uint64_t fingerprint = 0;
    std::optional<Sign> sign;
  };

  struct Flood {
    std::size_t hits = 0;
    std::string last_line;  ///< from the keyword on; an exact repeat needs no new fingerprint
    std::uint64_t fingerprint = 0;
    std::size_t length = 0;
  };

  std::function<void(const Hit&)> take_;
  std::string buffer_;
  std::size_t scanned_ = 0;  ///< of buffer_
  std::size_t line_ = 1;
  std::size_t unknown_errors_ = 0;
  std::vector<Flood> floods_;  ///< by keyword
  std::vector<Seen> seen_;
};

}  // namespace krepro
