#include "matrix/evidence.hpp"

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
  if (node.kho.state == KhoState::self_disabled) {
    return "KHO turned itself off, so this boot is not the cell that was asked for";
  }
  const std::optional<bool> kho = boolean_argument(asked.cmdline, "kho");
  if (kho && node.kho.state == (*kho ? KhoState::off : KhoState::on)) {
    return fmt::format("KHO is {} in spite of '{}': {}", name_of(node.kho.state), asked.cmdline,
                       node.kho.evidence);
  }
  return std::nullopt;
}

Trial discount(Trial trial, std::string stage, std::string why) {
  trial.outcome = Outcome::error;
  trial.stage = std::move(stage);
  trial.detail = std::move(why);
  return trial;
}

/// Then it lends nothing in this boot, and may in the next.
bool may_have_disabled_kho(const Observed& node) {
  return node.kho.state == KhoState::unknown && node.kho.lent_kib == 0;
}

std::optional<std::string> doubt_pass(const Trial& trial, PressureKind kind, const Observed& node) {
  if (!trial.pressure || trial.pressure->reached == Reached::nothing ||
      (kind == PressureKind::cuda && trial.pressure->committed_bytes == 0)) {
    return "memory pressure was not confirmed";
  }
  if (may_have_disabled_kho(node)) {
    return has_finding(node.findings, FindingId::kernel_log_unreadable)
               ? "KHO may have turned itself off, and the kernel log cannot be read; join the "
                 "group adm"
               : "KHO may have turned itself off, and the start of the kernel log is gone; reboot, "
                 "and run it again";
  }
  // Real workloads go below the floor, so stopping at it clears only a kernel with no scratch.
  if (trial.pressure->reached == Reached::cma || lends_no_scratch(node)) return std::nullopt;
  return fmt::format(
      "KHO {}, and the floor came before its scratch memory; drop caches or lower "
      "floor_percent",
      node.kho.state == KhoState::on ? "is on" : "may be on");
}

/// Any CMA pool fails a held buffer once free memory is under twice its size. That is why every
/// cell has the same floor, and why a node that was already under it cannot be compared.
bool is_small_pool_below_floor(const Trial& trial, const Observed& node, double floor_percent) {
  if (trial.error_number != ENOMEM || !lends_no_scratch(node) || !trial.before) return false;
  const auto floor = static_cast<std::int64_t>(static_cast<double>(node.mem_total_kib.value_or(0)) *
                                               floor_percent / 100);
  const std::int64_t pool = node.cma_total_kib.value_or(0);
  return pool > 0 && 2 * pool <= floor && trial.before->mem_free_kib.value_or(floor) < floor &&
         has_finding(node.findings, FindingId::not_idle);
}

std::optional<std::string> doubt_transport(const Trial& trial, const NcclTest& test) {
  if (!trial.nccl || trial.nccl->transport.empty())
    return "nothing shows which transport NCCL used; see its log";
  if (test.transport == Transport::sockets || !contains(trial.nccl->transport, "Socket"))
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

bool lends_no_scratch(const Observed& node) {
  if (node.kho.state == KhoState::off) return true;
  if (node.kho.lent_kib) return *node.kho.lent_kib == 0 && !may_have_disabled_kho(node);
  // CmaFree drains, but scratch of the default size is over 7% of RAM, so less than that in use
  // cannot have drained it.
  if (contains(node.identity.cmdline.value.value_or(""), "kho_scratch=")) return false;
  constexpr std::int64_t kLeastFreePercent = 93;
  return node.cma_free_kib && node.cma_total_kib && *node.cma_free_kib <= *node.cma_total_kib &&
         node.mem_free_kib && node.mem_total_kib &&
         *node.mem_free_kib >= *node.mem_total_kib / 100 * kLeastFreePercent;
}

std::optional<std::string> find_mismatch(const BootTarget& asked, const BootResult& boot) {
  for (const Observed& node : boot.nodes) {
    if (auto mismatch = find_mismatch(asked, boot.booted, node)) return mismatch;
  }
  return std::nullopt;
}

bool same_system(const BootResult& first, const BootResult& second) {
  const auto system = [](const Observed& node) {
    const Identity& is = node.identity;
    // Each trial boot has a token of its own.
    return std::tuple(is.release.value, is.build_id.value,
                      CmdlineEdit("-krepro.trial").apply(is.cmdline.value.value_or("")),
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
  if (const auto* nccl = std::get_if<NcclTest>(&test.test);
      nccl != nullptr && trial.outcome == Outcome::pass) {
    if (const auto doubt = doubt_transport(trial, *nccl))
      return discount(trial, "transport", *doubt);
  }
  if (trial.outcome != Outcome::fail) return trial;
  if (is_small_pool_below_floor(trial, node, test.floor_percent)) {
    return discount(
        trial, "pressure",
        "ENOMEM with memory already under the floor, where any CMA pool gives it; drop caches");
  }
  if (is_cuda_short_of_memory(trial) && has_finding(node.findings, FindingId::not_idle)) {
    return discount(
        trial, trial.stage,
        trial.error + " with memory full before the run; stop workloads and drop caches");
  }
  return trial;
}

Trial weigh_missing_figure(Trial trial, const TestSpec& test) {
  const auto* own = std::get_if<CustomTest>(&test.test);
  if (own == nullptr || own->measure.empty() || trial.outcome != Outcome::pass || trial.measured)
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
