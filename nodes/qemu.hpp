#pragma once

#include <atomic>

#include "lab/initramfs.hpp"
#include "nodes/cluster.hpp"
#include "nodes/qemu_settings.hpp"

namespace krepro {

/// What all the guests of a run share: its kernels, each ready to boot.
class QemuLab {
 public:
  /// `programs` holds the agent and the reproducers. Throws Error if this machine lacks a part.
  QemuLab(QemuSettings settings, const fs::path& programs, fs::path scratch);

  /// Makes `file` bootable as `name`. Throws Error if it is no kernel for these guests.
  void add_kernel(const std::string& name, const fs::path& file);

  /// How many clusters this machine has the cores and the memory for; at least one.
  std::size_t capacity() const;

  /// Guests that boot their kernel directly and have no network. Must not outlive the lab.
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
