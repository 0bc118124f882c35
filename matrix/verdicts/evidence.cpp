#include "matrix/verdicts/evidence.hpp"

#include <fmt/format.h>

#include "collectors/boot/cmdline_edit.hpp"

namespace krepro {
namespace {

std::optional<std::string> find_mismatch(const BootTarget& asked, const Booted& booted,
                                         const Observed& node) {
  const std::string release = node.identity.release.value.value_or("an unknown kernel");
  if (!booted.expected_release.empty() && release != booted.expected_release) {
    return fmt::format("{} booted in place of {}", release, booted.expected_release);
  }
  if (const auto& driver = node.identity.driver.value;
      !asked.driver.empty() && driver != asked.driver) {
    return fmt::format("{} loaded in place of {}", driver ? "driver " + *driver : "no driver",
                       asked.driver);
  }
  const auto& cmdline = node.identity.cmdline.value;
  if (!cmdline) return "its command line cannot be read: " + node.identity.cmdline.unavailable;
  if (const auto unmet = CmdlineEdit(asked.cmdline).first_unmet(*cmdline)) {
    return fmt::format("the kernel did not boot with {}", *unmet);
  }
  return first_doubt(&Regression::doubt_boot, node, asked.cmdline);
}

Trial discount(Trial trial, std::string stage, std::string why) {
  trial.outcome = Outcome::error;
  trial.stage = std::move(stage);
  trial.detail = std::move(why);
  return trial;
}

std::optional<std::string> doubt_pass(const Trial& trial, PressureKind kind, const Observed& node) {
  if (!trial.pressure || trial.pressure->reached == Reached::nothing ||
      (kind == PressureKind::cuda && trial.pressure->committed_bytes == 0)) {
    return "memory pressure was not confirmed";
  }
  return first_doubt(&Regression::doubt_pass, node, trial);
}

std::optional<std::string> doubt_transport(const Trial& trial, const TestSpec& test) {
  if (!trial.nccl || trial.nccl->transport.empty())
    return "nothing shows which transport NCCL used; see its log";
  if (test.option("transport") == "sockets" || !contains(trial.nccl->transport, "Socket"))
    return std::nullopt;
  std::vector<std::string> causes;
  for (const NcclSetting& setting : trial.nccl->settings) {
    if (setting.from_user && (setting.name == "NCCL_IB_DISABLE" || setting.name == "NCCL_NET"))
      causes.push_back(setting.name + '=' + setting.value);
  }
  if (causes.empty()) return "NCCL ran over sockets, and not RDMA; see its log";
  return fmt::format(
      "NCCL ran over sockets, and not RDMA, because of {}; unset that in your shell, [env] and "
      "nccl.conf",
      fmt::join(causes, " and "));
}

bool is_cuda_short_of_memory(const Trial& trial) {
  const std::string warning = trial.nccl ? trial.nccl->first_warning : "";
  return trial.stage == "cuda-init" || trial.error == "cudaErrorMemoryAllocation" ||
         (trial.error == "ncclUnhandledCudaError" && contains(warning, "out of memory"));
}

}  // namespace

std::optional<std::string> find_mismatch(const BootTarget& asked, const BootResult& boot) {
  for (const Observed& node : boot.nodes) {
    if (auto mismatch = find_mismatch(asked, boot.booted, node)) return mismatch;
  }
  return std::nullopt;
}

bool same_system(const BootResult& first, const BootResult& second) {
  const auto system = [](const Observed& node) {
    const Identity& is = node.identity;
    // Each trial boot has a token of its own, and each controller times its guests' clock anew.
    return std::tuple(
        is.release.value, is.build_id.value,
        CmdlineEdit("-krepro.trial -tsc_early_khz").apply(is.cmdline.value.value_or("")),
        is.driver.value);
  };
  return std::ranges::equal(first.nodes, second.nodes, {}, system, system);
}

Trial weigh_trial(Trial trial, const TestSpec& test, const Observed& node) {
  if (trial.nccl && is_nccl_version(test.nccl) && trial.nccl->version != test.nccl) {
    return discount(trial, "load-nccl",
                    fmt::format("NCCL {} loaded in place of {}", trial.nccl->version, test.nccl));
  }
  if (trial.outcome == Outcome::pass && test.pressure != PressureKind::none) {
    if (const auto doubt = doubt_pass(trial, test.pressure, node))
      return discount(trial, "pressure", *doubt);
  }
  if (test.kind.uses_nccl && trial.outcome == Outcome::pass) {
    if (const auto doubt = doubt_transport(trial, test))
      return discount(trial, "transport", *doubt);
  }
  if (trial.outcome != Outcome::fail) return trial;
  if (const auto doubt = first_doubt(&Regression::doubt_failure, node, trial, test.floor_percent))
    return discount(trial, "pressure", *doubt);
  if (is_cuda_short_of_memory(trial) && has_finding(node.findings, FindingId::not_idle)) {
    return discount(
        trial, trial.stage,
        trial.error + " with memory full before the run; stop workloads and drop caches");
  }
  return trial;
}

Trial weigh_missing_figure(Trial trial, const TestSpec& test) {
  if (test.option("measure").empty() || trial.outcome != Outcome::pass || trial.measured)
    return trial;
  return discount(trial, "measure",
                  "it printed no number that 'measure' matches; check the command and the pattern");
}

Trial weigh_against_broken_fabric(Trial trial) {
  const bool may_be_the_network = trial.outcome == Outcome::hang ||
                                  trial.error_number == ETIMEDOUT ||
                                  trial.error.starts_with("nccl");
  if (!is_failure(trial.outcome) || !may_be_the_network || trial.stage == "node") return trial;
  return discount(trial, trial.stage,
                  "it failed while ib_write_bw fails too; check the cables and addresses");
}

}  // namespace krepro
