#pragma once

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

/// What a node is running. None of it changes before the next boot.
struct Identity {
  Reading<std::string> release;
  Reading<std::string> build_id;  ///< rebuilds share a release, but not this
  Reading<std::string> package_version;
  Reading<std::string> version;  ///< /proc/version
  Reading<std::string> cmdline;
  Reading<std::string> boot_id;
  Reading<std::string> architecture;
  Reading<std::int64_t> page_size;
  Reading<std::string> os;
  Reading<std::string> driver;  ///< the loaded NVIDIA module's version
  /// PCI addresses of NVIDIA GPUs, whether or not a driver took them.
  Reading<std::vector<std::string>> gpus;
};
BOOST_DESCRIBE_STRUCT(Identity, (),
                      (release, build_id, package_version, version, cmdline, boot_id, architecture,
                       page_size, os, driver, gpus))

Identity collect_identity(const Root& root);

/// The running kernel's .config, from /proc/config.gz or /boot.
Reading<std::string> collect_kernel_config(const Root& root);

}  // namespace krepro
