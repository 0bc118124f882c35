// Which kernel and arguments a node's next restart will use, by GRUB's own rules.
#pragma once

#include "collectors/boot/boot_setup.hpp"
#include "diagnosis/findings/finding.hpp"
#include "diagnosis/regressions/regression.hpp"

namespace krepro {

struct NextBoot {
  std::string release{};  ///< empty if it cannot be told
  std::string arguments{};
  bool inferred = false;  ///< from the settings, since grub.cfg cannot be read
  bool is_once = false;
  Exposures exposures{};
};
BOOST_DESCRIBE_STRUCT(NextBoot, (), (release, arguments, inferred, is_once))

/// Adds to `findings` what is wrong with it.
NextBoot predict_next_boot(const BootSetup& boot, const NodeState& now, Findings& findings);

}  // namespace krepro
