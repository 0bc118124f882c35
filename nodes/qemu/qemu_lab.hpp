#pragma once

#include <atomic>

#include "nodes/cluster/cluster.hpp"
#include "nodes/cluster/qemu_settings.hpp"
#include "nodes/qemu/initramfs.hpp"

namespace krepro {

/// What guests need of this machine, besides the user's own files.
struct GuestFiles {
  std::vector<fs::path> programs;          ///< the agent, reproducers, and tools that they call
  std::map<std::string, fs::path> nccl{};  ///< by version
};

/// What all the guests of a run share: its kernels, each ready to boot.
class QemuLab {
 public:
  /// Throws Error if this machine lacks a part.
  QemuLab(QemuSettings settings, const GuestFiles& guest_files, fs::path scratch);

  /// Makes `file` bootable as `name`. Throws Error if it is no kernel for these guests.
  void add_kernel(const std::string& name, const fs::path& file);

  /// How many clusters this machine has the cores and the memory for; at least one.
  std::size_t capacity() const;

  /// Guests that boot their kernel directly, and reach only each other. Must not outlive the lab.
  std::unique_ptr<Cluster> make_cluster();

 private:
  class Guests;
  enum class Kvm { unusable, untried, works };
  struct Bootable {
    KernelImage image;
    fs::path initramfs;
  };

  QemuSettings settings_;
  fs::path scratch_;
  InitramfsBuilder builder_;
  std::map<std::string, Bootable> kernels_;
  std::atomic<Kvm> kvm_;
};

}  // namespace krepro
