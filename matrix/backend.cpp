#include "matrix/backend.hpp"

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "matrix/planner.hpp"
#include "matrix/preflight.hpp"
#include "matrix/verifier.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/cluster/nccl_wheel.hpp"
#include "nodes/commands/command_cluster.hpp"
#include "nodes/local/local_cluster.hpp"
#include "nodes/qemu/qemu_lab.hpp"

namespace krepro {
namespace {

/// No more than the plan needs, since a large initramfs turns KHO off.
Cargo gather_cargo(const Plan& plan, const fs::path& programs) {
  Cargo cargo{{programs / "krepro-agent", programs / "reg-mr"}};
  for (const TestSpec& test : plan.tests())
    cargo.programs.push_back(programs / test.command().front());
  for (const fs::path& program : cargo.programs) {
    if (!fs::exists(program))
      throw Error(program.string() + " is missing",
                  "Install krepro again, or in a clone run ./dev build");
  }
  if (const auto perftest = find_program("ib_write_bw"); perftest && plan.has(TestKind::fabric)) {
    cargo.programs.push_back(*perftest);
  }
  for (const std::string& nccl : plan.nccls) {
    if (!is_nccl_version(nccl)) continue;
    cargo.nccl[nccl] =
        fetch_nccl(plan.backend == Backend::local ? local_nccl(nccl)
                                                  : NcclRelease{nccl, guest_architecture().name});
  }
  return cargo;
}

void check_unchanged(const PlannedKernel& kernel) {
  const auto check = [](const std::string& file, const std::string& sha256) {
    if (!fs::exists(file) || sha256_of_file(file) != sha256)
      throw Error(file + " has changed or gone since this run began",
                  "Put it back, or start a new run");
  };
  if (!kernel.file.empty()) check(kernel.file, kernel.sha256);
  for (std::size_t i = 0; i < kernel.deb_sha256s.size(); ++i)
    check(kernel.debs.at(i), kernel.deb_sha256s[i]);
}

std::size_t most_boots(const Plan& plan) {
  if (const auto& asked = plan.verification)
    return 2 * (kMostControlBoots + std::max(kMostCandidateBoots, asked->least_boots));
  return plan.search ? kMostSearchBoots : visits_left(plan, History());
}

Clusters prepare_machines(const JournalHeader& run, const RunFolder& folder,
                          const fs::path& programs) {
  SshJob job = job_for(run.plan, programs);
  job.terms.run = run.id;
  job.terms.resume = own_command({"resume", "--at-boot", folder.path});
  // Each trial may fail, and be tried again by way of home.
  job.terms.most_resumes = 3 * most_boots(run.plan) + 3;
  return {[job] { return make_ssh_cluster(job); }};
}

}  // namespace

Clusters prepare_clusters(const JournalHeader& run, const RunFolder& folder,
                          const fs::path& programs, std::optional<std::size_t> jobs) {
  const Plan& plan = run.plan;
  std::ranges::for_each(plan.kernels, check_unchanged);
  if (plan.backend == Backend::ssh) return prepare_machines(run, folder, programs);
  if (plan.backend == Backend::commands)
    return {[commands = plan.search.value().commands] { return make_command_cluster(commands); }};
  const Cargo cargo = gather_cargo(plan, programs);
  if (plan.backend == Backend::local) {
    return {[programs] { return std::make_unique<LocalCluster>(programs); }};
  }
  const auto lab = std::make_shared<QemuLab>(plan.qemu, cargo, folder.scratch());
  for (const PlannedKernel& kernel : plan.kernels) {
    try {
      lab->add_kernel(kernel.name, kernel.file);
    } catch (const std::system_error& error) {
      throw Error("cannot make " + kernel.name + " bootable (" + error.what() + ')',
                  "Check that the file is whole, and that the run's folder has room");
    }
  }
  return {[lab] { return lab->make_cluster(); },
          plan.search || plan.verification ? 1 : jobs.value_or(lab->capacity())};
}

}  // namespace krepro
