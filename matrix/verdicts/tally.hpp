#pragma once

#include "collectors/trial.hpp"
#include "matrix/verdicts/measurement.hpp"
#include "nodes/agent/test.hpp"

namespace krepro {

/// A deciding test makes the verdict. A control can only withhold a pass. The rest only explain.
BOOST_DEFINE_ENUM_CLASS(Role, explains, control, deciding)

/// A held buffer models a GPU driver, so where there is a real one, CUDA and NCCL decide.
Role role_of(const TestKind& kind, const Case& tested, bool has_gpu);

struct Slowdown {
  std::size_t baseline_cell = 0;
  double loss = 0;  ///< the share of the baseline's speed
};

struct NodeCounts {
  std::size_t passed = 0, failed = 0;
};

/// The trials of one case, over all of a cell's nodes and boots.
struct Tally {
  Case tested;
  TestKind kind{};
  Role role = Role::explains;
  std::size_t planned = 0;
  std::size_t passed = 0;
  std::size_t failed = 0;  ///< with those that hung or crashed
  std::size_t errors = 0;
  std::size_t unsupported = 0;
  std::optional<Trial> first_failure{};
  std::optional<std::size_t> first_failure_rank{};
  std::map<std::size_t, NodeCounts> by_rank{};  ///< of a test that each node takes by itself
  std::string why_not_run{};  ///< of the first error, or else the first unsupported trial

  std::optional<NcclUse> nccl{};  ///< of the last trial that got furthest with it

  std::vector<Measurement> measurements{};            ///< in the trials that passed
  std::vector<Figure> figures{};                      ///< likewise, of a probe
  std::vector<std::pair<std::size_t, Fact>> facts{};  ///< likewise, with their ranks
  std::optional<Slowdown> slowdown{};
  std::optional<Slowdown> suspected_slowdown{};  ///< as large, in too few or too varied boots

  /// `rank` is the node that took it, unless all took it together.
  void add(const Trial& trial, std::optional<std::size_t> rank, const BootStep& boot);
  std::vector<double> by_boot() const { return medians_by_boot(measurements); }

  std::optional<double> median() const;

  /// The trials that are evidence.
  std::size_t ran() const { return passed + failed; }

  /// Without those of nodes that never failed.
  std::size_t ran_where_it_failed() const;

  bool ran_over_sockets() const { return nccl && contains(nccl->transport, "Socket"); }
};

/// Exact one-sided 95% bounds (Clopper-Pearson) on the rate of failure. `ran` is at least one.
double failure_rate_at_most(std::size_t failed, std::size_t ran);
double failure_rate_at_least(std::size_t failed, std::size_t ran);

}  // namespace krepro
