#include "diagnosis/regressions/kho.hpp"

#include <fmt/format.h>

#include <numeric>

#include "collectors/boot/cmdline.hpp"

namespace krepro {
namespace {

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

Kho infer_from_settings(const NodeState& node) {
  if (const auto kho = kho_by_settings(node.kernel_config.value, node.identity.cmdline.value))
    return *kho;
  const MemoryState& memory = node.snapshot.memory;
  if (memory.kib("MemTotal") && !memory.kib("CmaTotal")) {
    return {KhoState::off, false, "the kernel has no CMA, which KHO needs"};
  }
  if (uncounted_cma_kib(node)) {
    return {KhoState::off, false, "the zones have no CMA beyond CmaTotal"};
  }
  return {KhoState::unknown, true, "the kernel's config or command line cannot be read"};
}

}  // namespace

std::optional<Kho> kho_by_settings(const std::optional<std::string>& config,
                                   const std::optional<std::string>& cmdline) {
  const std::optional<bool> argument = boolean_argument(cmdline.value_or(""), "kho");
  if (config && contains(*config, "CONFIG_") && !is_set(*config, "CONFIG_KEXEC_HANDOVER")) {
    return Kho{KhoState::off, true, "the kernel is built without KHO"};
  }
  if (argument == false) return Kho{KhoState::off, true, "the command line turns it off"};
  if (config && cmdline && is_set(*config, "CONFIG_KEXEC_HANDOVER")) {
    if (argument) return Kho{KhoState::on, true, "the command line turns it on"};
    return is_set(*config, "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT")
               ? Kho{KhoState::on, true, "the kernel turns it on by default"}
               : Kho{KhoState::off, true, "the kernel leaves it off by default"};
  }
  return std::nullopt;
}

Kho diagnose_kho(const NodeState& node) {
  const std::optional<std::int64_t> lent = uncounted_cma_kib(node);
  if (const auto proof = proof_that_it_is_on(node)) return {KhoState::on, false, *proof, lent};
  bool log_has_the_boot = false;
  if (const auto& log = node.kernel_log.value) {
    for (const LogLine& line : *log) {
      if (contains(line.text, "KHO: Failed to reserve"))
        return {KhoState::self_disabled, false, line.text};
      log_has_the_boot |= line.text.starts_with("Kernel command line:");
    }
  }
  Kho kho = infer_from_settings(node);
  // A mended KHO lends no memory, and nor does one that turned itself off in this boot only.
  if (kho.state == KhoState::on && lent == 0 && !log_has_the_boot)
    kho = {KhoState::unknown, true,
           "it may have turned itself off: the log does not show the boot"};
  kho.lent_kib = lent;
  return kho;
}

}  // namespace krepro
