#include "matrix/backend.hpp"

#include "base/archive.hpp"
#include "base/error.hpp"
#include "lab/architecture.hpp"
#include "nodes/local.hpp"
#include "nodes/nccl_wheel.hpp"
#include "nodes/qemu.hpp"

namespace krepro {
namespace {

/// No more than the plan needs, since a large initramfs turns KHO off.
Cargo gather_cargo(const Plan& plan, const fs::path& programs) {
  Cargo cargo{{programs / "krepro-agent", programs / "reg-mr"}};
  for (const TestSpec& test : plan.tests())
    cargo.programs.push_back(programs / test.command().front());
  for (const fs::path& program : cargo.programs) {
    if (!fs::exists(program))
      throw Error(program.string() + " is missing", "Build krepro again: ./dev build");
  }
  if (const auto perftest = find_program("ib_write_bw"); perftest && plan.has(TestKind::fabric)) {
    cargo.programs.push_back(*perftest);
  }
  for (const std::string& nccl : plan.nccls) {
    if (is_nccl_version(nccl)) cargo.nccl[nccl] = fetch_nccl({nccl, guest_architecture().name});
  }
  return cargo;
}

}  // namespace

Clusters prepare_clusters(const Plan& plan, const fs::path& programs, const fs::path& scratch,
                          std::optional<std::size_t> jobs) {
  const Cargo cargo = gather_cargo(plan, programs);
  if (plan.backend == Backend::local) {
    return {[programs] { return std::make_unique<LocalCluster>(programs); }};
  }
  const auto lab = std::make_shared<QemuLab>(plan.qemu, cargo, scratch);
  for (const PlannedKernel& kernel : plan.kernels) {
    if (!fs::exists(kernel.file) || sha256_of_file(kernel.file) != kernel.sha256) {
      throw Error(kernel.file + " has changed or gone since this run began",
                  "Put it back, or start a new run");
    }
    try {
      lab->add_kernel(kernel.name, kernel.file);
    } catch (const std::system_error& error) {
      throw Error("cannot make " + kernel.name + " bootable (" + error.what() + ')',
                  "Check that the file is whole, and that the run's folder has room");
    }
  }
  return {[lab] { return lab->make_cluster(); }, jobs.value_or(lab->capacity())};
}

}  // namespace krepro
