// What a run is to do. It heads the journal, so that a resumed run does not depend on the config.
#pragma once

#include "nodes/cluster.hpp"
#include "nodes/qemu_settings.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Backend, local, qemu)

struct PlannedKernel {
  std::string name;  ///< as the user gave it
  std::string file{};
  std::string sha256{};
};
BOOST_DESCRIBE_STRUCT(PlannedKernel, (), (name, file, sha256))

struct Plan {
  Backend backend = Backend::local;
  QemuSettings qemu;
  std::vector<PlannedKernel> kernels;  ///< empty: as the nodes are now
  std::vector<std::string> cmdlines{""};
  std::size_t boots = 1;  ///< of each cell
  TestSpec reg_mr;        ///< its pressure is set from `pressures`
  std::vector<PressureKind> pressures{PressureKind::none, PressureKind::ballast};

  /// In the order given, kernel outermost.
  std::vector<BootTarget> cells() const;

  /// What runs in each boot. Idle tests come first, since a boot remembers pressure.
  std::vector<TestSpec> tests() const;

  std::size_t node_count() const { return backend == Backend::qemu ? qemu.guests : 1; }
};
BOOST_DESCRIBE_STRUCT(Plan, (), (backend, qemu, kernels, cmdlines, boots, reg_mr, pressures))

}  // namespace krepro
