// Holds and pins, and whether each kernel can drive the GPU.
#pragma once

#include "collectors/boot/boot_setup.hpp"
#include "collectors/snapshot.hpp"
#include "diagnosis/findings/finding.hpp"

namespace krepro {

struct PackageState {
  std::vector<std::string> held, not_held;    ///< kernel and module metapackages
  std::map<std::string, std::string> pinned;  ///< others that apt keeps back, with the pin's file
  std::string driver;                         ///< that is installed; empty if none is
  std::map<std::string, bool> has_module;     ///< for that driver, by release
};
BOOST_DESCRIBE_STRUCT(PackageState, (), (held, not_held, pinned, driver, has_module))

/// Adds to `findings` what is wrong with them.
PackageState examine_packages(const NodeState& node, const BootSetup& boot,
                              const std::string& next_release, Findings& findings);

}  // namespace krepro
