// What a run is to do. It heads the journal, so that a resumed run does not depend on the config.
#pragma once

#include "matrix/search_plan.hpp"
#include "matrix/verification.hpp"
#include "nodes/cluster/cluster.hpp"
#include "nodes/cluster/qemu_settings.hpp"
#include "nodes/cluster/ssh_settings.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Backend, local, qemu, ssh, commands)

struct PlannedKernel {
  std::string name;  ///< as the user gave it
  std::string file{};
  std::string sha256{};
  std::string release{};            ///< on real machines
  std::vector<std::string> debs{};  ///< likewise: `file`, and its modules
  std::vector<std::string> deb_sha256s{};
};
BOOST_DESCRIBE_STRUCT(PlannedKernel, (), (name, file, sha256, release, debs, deb_sha256s))

/// Cells that differ only in NCCL share their boots.
struct CellSpec : BootTarget {
  std::string nccl;
  std::size_t target = 0;  ///< index into Plan::targets()

  bool is(const Probe& probe) const { return probe.target() == *this && probe.nccl == nccl; }
  bool includes(const TestSpec& test) const { return test.nccl.empty() || test.nccl == nccl; }
};

struct Plan {
  Backend backend = Backend::local;
  QemuSettings qemu;
  SshSettings ssh;
  std::vector<PlannedKernel> kernels;  ///< empty: as the nodes are now
  std::vector<std::string> cmdlines{""};
  std::vector<std::string> drivers{""};
  std::vector<std::string> nccls{""};
  std::size_t boots = 1;  ///< of each target

  // As the nodes were found.
  std::string home_driver;
  std::map<std::size_t, std::string> skipped;  ///< why each of these targets cannot exist

  std::vector<TestKind> built_in{TestKind::reg_mr};
  RegMrTest reg_mr;
  NcclTest nccl_test;  ///< for allreduce and graph alike
  FabricTest fabric;
  std::vector<CustomTest> custom;
  std::vector<PressureKind> pressures{PressureKind::none, PressureKind::ballast};
  double floor_percent = 8;
  std::string wrap;
  Environment environment;

  /// If set, it chooses what is booted, and tests() has one test, or one for each NCCL.
  std::optional<Search> search;
  /// If set, it gives the targets, and the evidence decides how often each boots.
  std::optional<Verification> verification;
  std::string night;  ///< the id of the nightly that it is part of, if any

  /// What is booted, and the cells. Both are in the order given, kernel outermost.
  std::vector<BootTarget> targets() const;
  std::vector<CellSpec> cells() const;

  /// What runs in each boot. Idle tests come first, since a boot remembers pressure.
  /// A journal knows tests by their place here, so for a given plan that order must never change.
  std::vector<TestSpec> tests() const;

  /// In a search, the one test that runs with that NCCL.
  std::size_t test_with(const std::string& nccl) const;

  bool has(TestKind kind) const { return std::ranges::count(built_in, kind) > 0; }
  bool varies_nccl() const { return !nccls.front().empty(); }
  bool varies_driver() const { return !drivers.front().empty(); }
  std::size_t node_count() const;

  /// True if it reboots real machines.
  bool reboots() const;
};
BOOST_DESCRIBE_STRUCT(Plan, (),
                      (backend, qemu, ssh, kernels, cmdlines, drivers, nccls, boots, home_driver,
                       skipped, built_in, reg_mr, nccl_test, fabric, custom, pressures,
                       floor_percent, wrap, environment, search, verification, night))

}  // namespace krepro
