#pragma once

#include <boost/describe/class.hpp>
#include <chrono>

#include "base/files.hpp"
#include "base/names.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Accelerator, automatic, kvm, emulation)

struct QemuSettings {
  std::size_t guests = 1;
  std::uint64_t memory_bytes = kGiB;
  std::size_t cpus = 1;
  Accelerator accelerator = Accelerator::automatic;
  std::optional<std::uint64_t> memlock_bytes;  ///< none for unlimited, as on a Spark
  std::vector<std::string> files;              ///< absolute paths, copied to /opt/files
  std::string setup;                           ///< run by sh, as root, before the tests
  std::chrono::seconds boot_timeout_s{300};    ///< a stock kernel can take 100 s in emulation
};
BOOST_DESCRIBE_STRUCT(QemuSettings, (),
                      (guests, memory_bytes, cpus, accelerator, memlock_bytes, files, setup,
                       boot_timeout_s))

}  // namespace krepro
