// Kexec HandOver lends its scratch memory out as CMA, where a buffer that the GPU's driver holds
// cannot be pinned. docs/reproducing/regression.md has the story. Its state is read from the node,
// and never from a version number.
#include <fmt/format.h>

#include <numeric>

#include "base/debian_version.hpp"
#include "collectors/boot/cmdline.hpp"
#include "collectors/boot/shell_words.hpp"
#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/regressions/regression.hpp"

namespace krepro {
namespace {

constexpr const char* kKho = "kho";
/// How much of its scratch memory the kernel hands out as CMA. The fault needs some, so a kernel
/// that lends none is clear of it with KHO on.
constexpr const char* kLentKib = "lent_kib";

const Exposure& kho_of(const Observed& node) { return node.exposures.at(kKho); }

std::string size_of_kib(std::int64_t kib) {
  return brief_size(static_cast<std::uint64_t>(kib) * kKiB);
}

/// KHO's scratch is made of CMA blocks that CmaTotal leaves out. Nothing if that cannot be told.
std::optional<std::int64_t> uncounted_cma_kib(const NodeState& node) {
  const MemoryState& memory = node.snapshot.memory;
  const auto total = memory.kib("CmaTotal");
  const auto page_size = node.identity.page_size.value;
  std::optional<std::int64_t> pages = memory.zone_cma_pages.value;
  if (const auto& types = memory.pagetypeinfo.value; types && types->blocks.contains("CMA"))
    pages = std::max(pages.value_or(0), types->blocks.at("CMA") * types->pages_per_block);
  if (!pages || !total || !page_size) return std::nullopt;
  // After a kexec, zoneinfo leaves the scratch out too.
  const std::int64_t all = std::max(*pages * *page_size / 1024, memory.kib("CmaFree").value_or(0));
  return std::max<std::int64_t>(0, all - *total);
}

std::optional<std::string> proof_that_it_is_on(const NodeState& node) {
  const MemoryState& memory = node.snapshot.memory;
  const auto total = memory.kib("CmaTotal");
  const auto free = memory.kib("CmaFree");
  // The converse proves nothing, since CmaFree drains.
  if (total && free && *free > *total) {
    return fmt::format("CmaFree {} exceeds CmaTotal {}", size_of_kib(*free), size_of_kib(*total));
  }
  if (const auto& areas = memory.kho_scratch_bytes.value; areas && !areas->empty()) {
    return fmt::format("debugfs lists {} of KHO scratch",
                       size_of_kib(std::reduce(areas->begin(), areas->end()) / 1024));
  }
  if (const auto uncounted = uncounted_cma_kib(node); uncounted && *uncounted > 0) {
    return fmt::format("the zones have {} of CMA beyond CmaTotal", size_of_kib(*uncounted));
  }
  return std::nullopt;
}

bool is_set(std::string_view config, const std::string& option) {
  return config.starts_with(option + "=y") || contains(config, '\n' + option + "=y");
}

/// What a kernel with that config does with those arguments, if they tell.
std::optional<Exposure> kho_by_settings(const std::optional<std::string>& config,
                                        const std::optional<std::string>& cmdline) {
  const std::optional<bool> argument = boolean_argument(cmdline.value_or(""), "kho");
  if (config && contains(*config, "CONFIG_") && !is_set(*config, "CONFIG_KEXEC_HANDOVER")) {
    return Exposure{FeatureState::off, true, "the kernel is built without KHO"};
  }
  if (argument == false) return Exposure{FeatureState::off, true, "the command line turns it off"};
  if (config && cmdline && is_set(*config, "CONFIG_KEXEC_HANDOVER")) {
    if (argument) return Exposure{FeatureState::on, true, "the command line turns it on"};
    return is_set(*config, "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT")
               ? Exposure{FeatureState::on, true, "the kernel turns it on by default"}
               : Exposure{FeatureState::off, true, "the kernel leaves it off by default"};
  }
  return std::nullopt;
}

Exposure infer_from_settings(const NodeState& node) {
  if (const auto kho = kho_by_settings(node.kernel_config.value, node.identity.cmdline.value))
    return *kho;
  const MemoryState& memory = node.snapshot.memory;
  if (memory.kib("MemTotal") && !memory.kib("CmaTotal")) {
    return {FeatureState::off, false, "the kernel has no CMA, which KHO needs"};
  }
  if (uncounted_cma_kib(node)) {
    return {FeatureState::off, false, "the zones have no CMA beyond CmaTotal"};
  }
  return {FeatureState::unknown, true, "the kernel's config or command line cannot be read"};
}

Exposure diagnose_kho(const NodeState& node) {
  const std::optional<std::int64_t> lent = uncounted_cma_kib(node);
  if (const auto proof = proof_that_it_is_on(node))
    return {FeatureState::on, false, *proof, {{kLentKib, lent}}};
  bool log_has_the_boot = false;
  if (const auto& log = node.kernel_log.value) {
    for (const LogLine& line : *log) {
      if (contains(line.text, "KHO: Failed to reserve"))
        return {FeatureState::self_disabled, false, line.text};
      log_has_the_boot |= line.text.starts_with("Kernel command line:");
    }
  }
  Exposure kho = infer_from_settings(node);
  // A mended KHO lends no memory, and nor does one that turned itself off in this boot only.
  if (kho.state == FeatureState::on && lent == 0 && !log_has_the_boot)
    kho = {FeatureState::unknown, true,
           "it may have turned itself off: the log does not show the boot"};
  kho.figures[kLentKib] = lent;
  return kho;
}

Exposure predict_kho(const ComingBoot& boot) {
  // A command's output may set kho= too, and the last setting wins.
  const std::size_t unknown = boot.arguments.rfind(kUnknownOutput);
  if (unknown != std::string::npos && boot.arguments.find("kho=", unknown) == std::string::npos)
    return {FeatureState::unknown, true, "a drop-in takes arguments from a command"};
  if (const auto kho = kho_by_settings(boot.config, boot.arguments)) return *kho;
  if (is_older_version(boot.release, "6.16"))
    return {FeatureState::off, true, "the kernel is older than KHO"};
  const Exposure present = diagnose_kho(boot.now);
  const std::optional<std::string>& cmdline = boot.now.identity.cmdline.value;
  if (boot.now.identity.release.value == boot.release &&
      present.state != FeatureState::self_disabled && cmdline &&
      boolean_argument(*cmdline, kKho) == boolean_argument(boot.arguments, kKho))
    return {present.state, true, "as now: " + present.evidence};
  return {FeatureState::unknown, true, "there is no /boot/config-" + boot.release};
}

bool keeps_its_scratch(const Exposure& kho) {
  return kho.state == FeatureState::on && kho.figure(kLentKib) == 0;
}

Findings kho_findings(const Exposure& kho) {
  if (kho.state == FeatureState::on && !keeps_its_scratch(kho))
    return {make_finding(FindingId::kho_active, kho.evidence,
                         kho.inferred ? Severity::warning : Severity::fault)};
  if (kho.state == FeatureState::self_disabled)
    return {make_finding(FindingId::kho_disabled, kho.evidence)};
  return {};
}

/// Then it lends nothing in this boot, and may in the next.
bool may_have_disabled_kho(const Observed& node) {
  return kho_of(node).state == FeatureState::unknown && kho_of(node).figure(kLentKib) == 0;
}

/// True only on evidence that the node has no scratch memory for a buffer to land in.
bool lends_no_scratch(const Observed& node) {
  if (kho_of(node).state == FeatureState::off) return true;
  if (const auto lent = kho_of(node).figure(kLentKib))
    return *lent == 0 && !may_have_disabled_kho(node);
  // CmaFree drains, but scratch of the default size is over 7% of RAM, so less than that in use
  // cannot have drained it.
  if (contains(node.identity.cmdline.value.value_or(""), "kho_scratch=")) return false;
  constexpr std::int64_t kLeastFreePercent = 93;
  return node.cma_free_kib && node.cma_total_kib && *node.cma_free_kib <= *node.cma_total_kib &&
         node.mem_free_kib && node.mem_total_kib &&
         *node.mem_free_kib >= *node.mem_total_kib / 100 * kLeastFreePercent;
}

Regression::Doubt doubt_kho_boot(const Observed& node, const std::string& asked_cmdline) {
  const Exposure& kho = kho_of(node);
  if (kho.state == FeatureState::self_disabled)
    return "KHO turned itself off, so this boot is not the cell that was asked for";
  const std::optional<bool> asked = boolean_argument(asked_cmdline, kKho);
  if (!asked || kho.state != (*asked ? FeatureState::off : FeatureState::on)) return std::nullopt;
  return fmt::format("KHO is {} in spite of '{}': {}", name_of(kho.state), asked_cmdline,
                     kho.evidence);
}

Regression::Doubt doubt_kho_pass(const Observed& node, const Trial& trial) {
  if (may_have_disabled_kho(node)) {
    return has_finding(node.findings, FindingId::kernel_log_unreadable)
               ? "KHO may have turned itself off, and the kernel log cannot be read; join the "
                 "group adm"
               : "KHO may have turned itself off, and the start of the kernel log is gone; reboot, "
                 "and run it again";
  }
  // Real workloads go below the floor, so stopping at it clears only a kernel with no scratch.
  if (trial.pressure.value().reached == Reached::cma || lends_no_scratch(node)) return std::nullopt;
  return fmt::format(
      "KHO {}, and the floor came before its scratch memory; drop caches or lower "
      "floor_percent",
      kho_of(node).state == FeatureState::on ? "is on" : "may be on");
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

Regression::Doubt doubt_kho_failure(const Observed& node, const Trial& trial,
                                    double floor_percent) {
  if (!is_small_pool_below_floor(trial, node, floor_percent)) return std::nullopt;
  return "ENOMEM with memory already under the floor, where any CMA pool gives it; drop caches";
}

Regression::Doubt kho_needs_control(const Observed& node) {
  return lends_no_scratch(node) ? std::nullopt
                                : Regression::Doubt("KHO may lend its scratch memory");
}

std::string kho_column(const Observed& node) {
  const FeatureState state =
      node.exposures.contains(kKho) ? kho_of(node).state : FeatureState::unknown;
  return state == FeatureState::unknown         ? "?"
         : state == FeatureState::self_disabled ? "gave up"
                                                : name_of(state);
}

std::string cma_column(const Observed& node) {
  if (!node.cma_total_kib || !node.cma_free_kib) return "no CMA";
  return size_of_kib(*node.cma_total_kib) + " / " + size_of_kib(*node.cma_free_kib);
}

}  // namespace

Regression kho_regression() {
  return {.id = kKho,
          .label = "KHO",
          .observe = diagnose_kho,
          .predict = predict_kho,
          .diagnose = kho_findings,
          .fault = FindingId::kho_active,
          .next_boot_fault = FindingId::kho_next_boot,
          .is_mended = keeps_its_scratch,
          .doubt_boot = doubt_kho_boot,
          .doubt_pass = doubt_kho_pass,
          .doubt_failure = doubt_kho_failure,
          .needs_control = kho_needs_control,
          .force_on = "kho=on",
          .mitigation = "kho=off",
          .mitigation_package = "kho",
          .vendor_package = "nvidia-spark-grub-kho",
          .bad_releases = {"7.0.0-1019-nvidia", "7.0.0-31-generic", "7.0.0-30-generic"},
          .bad_lab_kernel = "kho-on",
          .columns = {{"KHO", kho_column}, {"CmaTotal/Free", cma_column}}};
}

}  // namespace krepro
