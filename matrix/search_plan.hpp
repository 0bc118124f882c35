// What a bisection is to search. It is part of the plan, and so of the journal's format.
#pragma once

#include "nodes/commands/command_cluster.hpp"
#include "planners/bisect/model/lineage.hpp"

namespace krepro {

constexpr std::size_t kMostCandidates = 40'000;
constexpr std::size_t kMostSearchBoots = 500;

/// One thing to boot and test.
struct Probe {
  std::string kernel{}, cmdline{}, driver{}, nccl{};
  std::string commit{};  ///< to build the kernel from
  std::optional<std::vector<std::size_t>>
      options{};  ///< or those of Search::options to build it with

  BootTarget target() const { return {kernel, cmdline, driver}; }
  bool is_built() const { return !commit.empty() || options; }
  auto operator<=>(const Probe&) const = default;  // NOLINT(modernize-use-nullptr): not a pointer
};
BOOST_DESCRIBE_STRUCT(Probe, (), (kernel, cmdline, driver, nccl, commit, options))

/// As the two kernels have it: "n" if it is not set.
struct ChangedOption {
  std::string name, good, bad;
};
BOOST_DESCRIBE_STRUCT(ChangedOption, (), (name, good, bad))

/// Of the run that a search starts from.
struct EarlierBoot {
  Probe probe;
  std::size_t trials = 0, failures = 0;
};
BOOST_DESCRIBE_STRUCT(EarlierBoot, (), (probe, trials, failures))

/// `why` has two candidates, a good cell and a bad one, and takes apart what differs.
BOOST_DEFINE_ENUM_CLASS(SearchOver, list, kernel, driver, nccl, commit, why)

struct Search {
  SearchOver over = SearchOver::list;
  std::vector<Probe> candidates{};
  Parents parents{};  ///< empty if each follows the one before
  bool find_fix = false;
  double confidence = 0.95;
  std::optional<std::chrono::seconds> budget_s{};
  std::optional<std::chrono::milliseconds> boot_cost_ms{},
      trial_cost_ms{};      ///< learned unless given
  std::string signature{};  ///< part of the failure's description; if empty, the bad end's is taken

  UserCommands commands{};
  std::string tree{}, build_command{};
  std::string good_config{};
  std::vector<ChangedOption> options{};  ///< likeliest first
  std::vector<EarlierBoot> earlier{};
};
BOOST_DESCRIBE_STRUCT(Search, (),
                      (over, candidates, parents, find_fix, confidence, budget_s, boot_cost_ms,
                       trial_cost_ms, signature, commands, tree, build_command, good_config,
                       options, earlier))

}  // namespace krepro
