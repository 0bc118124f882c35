// What a bisection is to search. It is stored, so its names are the journal's format.
#pragma once

#include "matrix/plan/candidate.hpp"
#include "planners/bisect/sought_figure.hpp"
#include "planners/compare/sought.hpp"

namespace krepro {

constexpr std::size_t kMaxCandidates = 40'000;

/// As the two kernels have it: "n" if it is not set.
struct ChangedOption {
  std::string name, good, bad;
};
BOOST_DESCRIBE_STRUCT(ChangedOption, (), (name, good, bad))

/// Of the run that a search starts from.
struct EarlierBoot {
  Candidate probe;
  std::size_t trials = 0, failures = 0;
};
BOOST_DESCRIBE_STRUCT(EarlierBoot, (), (probe, trials, failures))

/// `why` has two candidates, a good cell and a bad one, and takes apart what differs.
BOOST_DEFINE_ENUM_CLASS(SearchOver, list, kernel, driver, nccl, commit, why)

struct Search {
  static constexpr const char* kTag = "search";
  SearchOver over = SearchOver::list;
  std::vector<Candidate> candidates{};
  Parents parents{};  ///< empty if each follows the one before
  bool find_fix = false;
  double confidence = 0.95;
  FailurePrior prior = FailurePrior::flaky_test;
  std::optional<std::chrono::seconds> budget_s{};
  std::optional<std::chrono::milliseconds> boot_cost_ms{},
      trial_cost_ms{};      ///< learned unless given
  std::string signature{};  ///< part of the failure's description; if empty, the bad end's is taken

  std::string tree{}, build_command{};
  std::string build_folder{};  ///< that the command runs in
  std::string good_config{};
  std::vector<ChangedOption> options{};  ///< likeliest first
  std::vector<EarlierBoot> earlier{};
  std::optional<SoughtLoss> loss{};  ///< in place of a failing test; each boot is then one trial
  std::optional<SoughtFigure> measure{};  ///< likewise, but a boot may have many
};
BOOST_DESCRIBE_STRUCT(Search, (),
                      (over, candidates, parents, find_fix, confidence, budget_s, boot_cost_ms,
                       trial_cost_ms, signature, tree, build_command, build_folder, good_config,
                       options, earlier, loss, measure, prior))

}  // namespace krepro
