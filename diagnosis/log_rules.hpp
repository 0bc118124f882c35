// What one log shows: its known lines, and what follows from several of them together.
#pragma once

#include <map>

#include "collectors/kernel_log.hpp"
#include "diagnosis/log_scanner.hpp"

namespace krepro {

struct PlacedFinding : Finding {
  std::size_t line = 0;
};

struct LogReading {
  std::string name;
  bool has_text = false;
  std::vector<PlacedFinding> findings{};  ///< one of each id
  std::map<Clue, std::string> clues{};    ///< with their first lines
};

class LogReader {
 public:
  explicit LogReader(std::string name);

  void feed(std::string_view bytes);
  LogReading finish();

 private:
  struct Tally {
    Hit first;
    int count = 0;
    std::size_t last_line = 0;
  };

  void take(const Hit& hit);
  void take_cma(const Hit& hit);
  void end_cma_group();
  void end_bandwidth_table();
  void conclude();

  LogReading reading_;
  LogScanner scanner_;
  std::map<Sign, Tally> tallies_;
  std::vector<Hit> unknown_;
  std::size_t last_known_line_ = 0;
  std::optional<Clue> cma_opener_;
  std::optional<Hit> cma_total_, cma_free_, best_row_;
};

/// For the kernel's own log, whose lines are whole.
Findings diagnose_log(const LogLines& lines);

}  // namespace krepro
