// How a node is set up, as far as that bears on RDMA. None of it needs root.
#pragma once

#include <map>

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

/// One that an interface is directly on.
struct Subnet {
  std::string netdev, address;
  int prefix_length = 0;
};
BOOST_DESCRIBE_STRUCT(Subnet, (), (netdev, address, prefix_length))

struct InstalledPackage {
  std::string version{}, source{};
  bool held = false;
  std::string depends{};  ///< of NVIDIA's modules alone, where it names their driver
};
BOOST_DESCRIBE_STRUCT(InstalledPackage, (), (version, source, held, depends))

using InstalledPackages = std::map<std::string, InstalledPackage>;

struct Setup {
  std::string host_name, user;
  std::string gpu_model;
  std::map<std::string, std::string> nccl;  ///< from the environment and NCCL's two files
  std::vector<std::string> netdevs;
  std::vector<Subnet> subnets;
  std::map<std::string, std::int64_t> idle_latency_us;  ///< of the CPU's enabled idle states
  Reading<InstalledPackages> packages;                  ///< of the kernel, the GPU and RDMA

  /// With those of a run's own environment.
  void override_nccl(const std::map<std::string, std::string>& environment) {
    for (const auto& [name, value] : environment) {
      if (name.starts_with("NCCL_")) nccl[name] = value;
    }
  }
};
BOOST_DESCRIBE_STRUCT(Setup, (),
                      (host_name, user, gpu_model, nccl, netdevs, subnets, idle_latency_us,
                       packages))

Setup collect_setup(const Root& root);

}  // namespace krepro
