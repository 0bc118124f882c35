#include "matrix/backend.hpp"

#include "base/archive.hpp"
#include "base/error.hpp"
#include "nodes/local.hpp"
#include "nodes/qemu.hpp"

namespace krepro {

Clusters prepare_clusters(const Plan& plan, const fs::path& programs, const fs::path& scratch,
                          std::optional<std::size_t> jobs) {
  for (const char* program : {"krepro-agent", "reg-mr"}) {
    if (fs::exists(programs / program)) continue;
    throw Error((programs / program).string() + " is missing", "Build krepro again: ./dev build");
  }
  if (plan.backend == Backend::local) {
    return {[programs] { return std::make_unique<LocalCluster>(programs); }};
  }
  const auto lab = std::make_shared<QemuLab>(plan.qemu, programs, scratch);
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
