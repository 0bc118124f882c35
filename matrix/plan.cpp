#include "matrix/plan.hpp"

namespace krepro {

std::vector<BootTarget> Plan::cells() const {
  std::vector<BootTarget> all;
  for (const PlannedKernel& kernel : kernels.empty() ? std::vector<PlannedKernel>(1) : kernels) {
    for (const std::string& cmdline : cmdlines) all.push_back({kernel.name, cmdline});
  }
  return all;
}

std::vector<TestSpec> Plan::tests() const {
  std::vector<TestSpec> all;
  for (const PressureKind pressure : {PressureKind::none, PressureKind::ballast}) {
    if (std::ranges::count(pressures, pressure) > 0) all.emplace_back(reg_mr).pressure = pressure;
  }
  return all;
}

}  // namespace krepro
