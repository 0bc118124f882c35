// Tells a log's launches or boots apart, and keeps what the latest of them show.
#pragma once

#include <set>

#include "diagnosis/logs/launch_tally.hpp"
#include "diagnosis/logs/unfinished_work.hpp"

namespace krepro {

using PlacedFindings = std::vector<PlacedFinding>;

class Launches {
 public:
  /// Of the launch that is being read.
  LaunchTally& tally() { return tally_; }
  UnfinishedWork& unfinished() { return unfinished_; }

  /// Whether `start`, a line that a job or a boot begins with, ends the launch that is being read.
  bool ends_at(const Rule& start) const;
  /// The launch that it ends is judged as if `last_line` were the end of the log.
  void take_start(const Rule& start, std::size_t last_line);
  /// A line that each node prints once in a launch. If a node repeats it, this launch is another.
  void take_node_mark(const Hit& mark);
  void take_gave_up();
  /// A line of "=". One closes torchrun's summary of failures, the last that its launch prints.
  void take_border(std::size_t line);
  /// From that line on, the launch is surely another.
  void take_restart(std::size_t line) { begin_another(line, Newness::sure); }

  /// One of each id, from the latest launch that has it.
  PlacedFindings finish(std::size_t last_line);
  std::size_t count() const { return count_; }

 private:
  /// Whether a launch is another, as against other ranks of the last.
  enum class Newness { sure, unless_an_echo, unproven };

  struct NodeMarks {
    std::size_t count = 0;
    std::string last_time;
  };

  bool is_surely_another(const Rule& start) const;
  bool begins_a_program(const Rule& start) const;
  void begin_another(std::size_t line, Newness newness);
  bool continues_the_last(const PlacedFindings& found) const;
  void mark_what_follows_an_echo(PlacedFindings& found) const;
  void doubt_crash_before(const PlacedFindings& found);
  void end_launch(std::size_t last_line);

  LaunchTally tally_;
  UnfinishedWork unfinished_;
  std::set<const Rule*> starts_;  ///< that this launch has printed
  Newness newness_ = Newness::sure;
  bool is_in_summary_ = false, has_mark_ = false;
  std::map<std::pair<const Rule*, std::string>, NodeMarks> node_marks_;  ///< of all launches
  std::size_t most_marks_ = 1;
  std::size_t count_ = 1;
  PlacedFindings findings_;
};

bool stops_a_job(const Finding& finding);

/// Adds `finding`, which is from no earlier launch than those `kept`, and keeps one of each id.
void keep_latest(PlacedFindings& kept, PlacedFinding finding);

/// Marks the findings from before their service's latest launch that failed.
void mark_earlier_launches(PlacedFindings& findings);

}  // namespace krepro
