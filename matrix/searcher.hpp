// The planner of a bisection. Like the matrix's, it is pure.
#pragma once

#include <memory>

#include "matrix/search_log.hpp"
#include "planners/bisect/model/assessment.hpp"

namespace krepro {

/// One bisection. Asking why takes several, each over the changes that the last left open.
struct Stage {
  std::string subject;  ///< such as "boot arguments"
  std::vector<Probe> probes;
  std::vector<std::string> names;
  Evidence evidence{};
  Assessment assessment{};

  std::size_t leader() const { return assessment.suspects.front().candidate; }
};

struct SearchState {
  SearchLog log;
  bool finds_fix = false;
  std::vector<Stage> stages{};
  Conclusion conclusion = Conclusion::undecided;
  double confidence = 0;
  std::vector<std::string> culprits{};  ///< which together flip the result
  std::string cure{};                   ///< boot arguments with which the bad cell passed
  std::optional<Probe> good{}, bad{};   ///< on either side of them
  std::size_t boots_left = 0;           ///< a guess; zero exactly when it is over
};

class Searcher {
 public:
  explicit Searcher(Plan plan);

  SearchState survey(const History& history) const;
  std::optional<Intent> next_intent(const History& history) const;

 private:
  Plan plan_;
  Question question_;
};

/// Fills in the stage's evidence, from every boot of one of its probes, and its assessment.
void weigh_stage(Stage& stage, Question question, const Plan& plan, const SearchLog& log);

/// Adds the stages of asking why, as far as the evidence goes, and their outcome.
void ask_why(const Plan& plan, SearchState& state);

}  // namespace krepro
