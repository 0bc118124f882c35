// A guest's whole user space, from this machine's own programs.
//
// It must stay small. KHO's scratch grows with what is reserved at boot, and when the scratch does
// not fit, KHO turns itself off and the bug is gone.
#pragma once

#include <map>

#include "nodes/qemu/guest_kernel.hpp"

namespace krepro {

class InitramfsBuilder {
 public:
  /// `files` are by their path in the guest, and bring the libraries that they link.
  /// Throws Error, naming the package, if this machine lacks a part.
  explicit InitramfsBuilder(const std::map<fs::path, fs::path>& files);

  /// `memlock_bytes` is the tests' limit; none for unlimited.
  void write(const fs::path& target, const GuestKernel& kernel,
             std::optional<std::uint64_t> memlock_bytes) const;

 private:
  void add_with_libraries(const fs::path& in_guest, const fs::path& source);

  std::map<fs::path, fs::path> sources_;  ///< by path in the guest
};

}  // namespace krepro
