#pragma once

#include "collectors/identity.hpp"
#include "diagnosis/fabric/fabric_rules.hpp"

namespace krepro {

/// Of the kernel feature that a regression needs. self_disabled: it was meant to be on, and gave
/// up.
BOOST_DEFINE_ENUM_CLASS(FeatureState, unknown, on, off, self_disabled)

/// How one boot of one node stands towards one known regression.
struct Exposure {
  FeatureState state = FeatureState::unknown;
  bool inferred = false;  ///< from the config and command line alone
  std::string evidence{};
  std::map<std::string, std::optional<std::int64_t>> figures{};  ///< the regression's own

  std::optional<std::int64_t> figure(const std::string& name) const {
    return figures.contains(name) ? figures.at(name) : std::nullopt;
  }
};
BOOST_DESCRIBE_STRUCT(Exposure, (), (state, inferred, evidence, figures))

/// By the regression's id.
using Exposures = std::map<std::string, Exposure>;

/// A node as it was found after its boot, before any test.
struct Observed {
  Identity identity;
  Exposures exposures;
  std::optional<std::int64_t> mem_total_kib, mem_free_kib, cma_total_kib, cma_free_kib;
  Findings findings;
  std::vector<FabricPort> ports;
};
BOOST_DESCRIBE_STRUCT(Observed, (),
                      (identity, exposures, mem_total_kib, mem_free_kib, cma_total_kib,
                       cma_free_kib, findings, ports))

}  // namespace krepro
