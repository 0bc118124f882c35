#pragma once

#include "nodes/cluster/cluster.hpp"

namespace krepro {

/// One thing that a planner boots and tests, where the plan cannot list it in advance.
struct Candidate {
  std::string kernel{}, cmdline{}, driver{}, nccl{};
  std::string commit{};  ///< to build the kernel from
  std::optional<std::vector<std::size_t>>
      options{};  ///< or those of Search::options to build it with

  BootTarget target() const { return {kernel, cmdline, driver}; }
  bool is_built() const { return !commit.empty() || options; }
  auto operator<=>(const Candidate&) const =
      default;  // NOLINT(modernize-use-nullptr): not a pointer
};
BOOST_DESCRIBE_STRUCT(Candidate, (), (kernel, cmdline, driver, nccl, commit, options))

}  // namespace krepro
