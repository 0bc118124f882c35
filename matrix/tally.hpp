#pragma once

#include "agent/test.hpp"

namespace krepro {

/// A deciding test makes the verdict. A control can only withhold a pass. The rest only explain.
BOOST_DEFINE_ENUM_CLASS(Role, explains, control, deciding)

/// A held buffer models a GPU driver, so where there is a real one, the CUDA buffers decide.
Role role_of(BufferKind buffer, bool has_gpu);

/// The trials of one case, over all of a cell's nodes and boots.
struct Tally {
  Case tested;
  Role role = Role::explains;
  std::size_t passed = 0;
  std::size_t failed = 0;  ///< with those that hung or crashed
  std::size_t errors = 0;
  std::size_t unsupported = 0;
  std::optional<Trial> first_failure{};
  std::string why_not_run{};  ///< of the first error, or else the first unsupported trial

  void add(const Trial& trial);

  /// The trials that are evidence.
  std::size_t ran() const { return passed + failed; }
};

/// Exact one-sided 95% bounds (Clopper-Pearson) on the rate of failure. `ran` is at least one.
double failure_rate_at_most(std::size_t failed, std::size_t ran);
double failure_rate_at_least(std::size_t failed, std::size_t ran);

}  // namespace krepro
