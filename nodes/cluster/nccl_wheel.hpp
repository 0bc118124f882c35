// NCCL by its version, from NVIDIA's nvidia-nccl wheels. It takes curl, and no root or Python.
#pragma once

#include <optional>

#include "base/files.hpp"

namespace krepro {

struct NcclRelease {
  std::string version;
  std::string architecture;  ///< as uname -m prints it
  std::string driver{};  ///< that it is to run on, if known: one under 580 needs CUDA 12's build
};

/// "2.30.7", also for "v2.30.7-1" or "2.30.7+cuda13.0" as tags, packages and logs spell it.
/// Nothing for what is no version at all. Throws Error for part of one.
std::optional<std::string> parse_nccl_version(const std::string& text);

/// Throws Error.
std::vector<std::string> published_nccl_versions(const std::string& architecture,
                                                 const std::string& driver = "");

/// Where its libnccl.so.2 is kept, whether or not it is there yet.
fs::path cached_nccl(const NcclRelease& release);

/// Downloads it unless it is cached, from $PIP_INDEX_URL or PyPI, saying so on stderr.
/// Returns cached_nccl(). Throws Error.
fs::path fetch_nccl(const NcclRelease& release);

}  // namespace krepro
