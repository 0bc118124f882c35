#pragma once

#include "matrix/journal.hpp"
#include "matrix/searcher.hpp"

namespace krepro {

/// Tells stderr as each boot of a cell begins and ends, with the time left.
class Progress {
 public:
  Progress(const RunRecord& record, std::size_t lanes);

  void operator()(const RunRecord& record, const Entry& entry);

 private:
  void follow_search(const History& history, const Entry& entry) const;

  std::shared_ptr<const Searcher> searcher_;
  std::size_t lanes_;
  std::map<VisitId, Clock::time_point> began_;
  std::size_t timed_ = 0;
  Clock::duration spent_{};
};

}  // namespace krepro
