#pragma once

#include "base/files.hpp"

namespace krepro {

struct KernelImage {
  fs::path bootable;  ///< in a form that QEMU loads
  std::string release;
  std::string architecture;
};

/// Reads a bzImage, or an arm64 Image that is raw, gzipped or in an EFI zboot wrapper, unpacking it
/// into `scratch` if need be. Throws Error for anything else, or a file that is cut short: left to
/// QEMU, that would look like a kernel that does not boot.
KernelImage read_kernel_image(const fs::path& file, const fs::path& scratch);

}  // namespace krepro
