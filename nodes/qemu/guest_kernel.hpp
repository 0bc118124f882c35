// Turns what a user calls a kernel into what a guest boots.
#pragma once

#include <optional>

#include "nodes/qemu/kernel_image.hpp"

namespace krepro {

struct GuestKernel {
  KernelImage image;
  std::vector<fs::path> modules;  ///< in the order to load
  std::optional<std::string> config;
  std::optional<std::string> package;  ///< its stanza, as in dpkg's status file
};

/// The file meant by an image's or a .deb's path, relative to `base`, or an installed release.
/// Throws Error, with the nearest name, if there is none that can be read.
fs::path locate_kernel(const std::string& name, const fs::path& base);

/// Unpacks whatever `file` needs into `scratch`. Throws Error if no guest here can boot it.
GuestKernel prepare_kernel(const fs::path& file, const fs::path& scratch);

}  // namespace krepro
