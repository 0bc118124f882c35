#include "diagnosis/option_switches.hpp"

#include <map>

namespace krepro {

std::optional<std::string> argument_for(const std::string& option, const std::string& value) {
  // For y and for n, from Linux's kernel-parameters.txt. One of a choice has none for n.
  static const std::map<std::string, std::pair<std::string, std::string>> kSwitches = {
      {"CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT", {"kho=on", "kho=off"}},
      {"CONFIG_INIT_ON_ALLOC_DEFAULT_ON", {"init_on_alloc=1", "init_on_alloc=0"}},
      {"CONFIG_INIT_ON_FREE_DEFAULT_ON", {"init_on_free=1", "init_on_free=0"}},
      {"CONFIG_NUMA_BALANCING_DEFAULT_ENABLED",
       {"numa_balancing=enable", "numa_balancing=disable"}},
      {"CONFIG_PSI_DEFAULT_DISABLED", {"psi=0", "psi=1"}},
      {"CONFIG_RANDOMIZE_KSTACK_OFFSET_DEFAULT",
       {"randomize_kstack_offset=1", "randomize_kstack_offset=0"}},
      {"CONFIG_SLAB_MERGE_DEFAULT", {"slab_merge", "slab_nomerge"}},
      {"CONFIG_ZSWAP_DEFAULT_ON", {"zswap.enabled=1", "zswap.enabled=0"}},
      {"CONFIG_IOMMU_DEFAULT_PASSTHROUGH", {"iommu.passthrough=1", "iommu.passthrough=0"}},
      {"CONFIG_IOMMU_DEFAULT_DMA_STRICT", {"iommu.strict=1", "iommu.strict=0"}},
      {"CONFIG_TRANSPARENT_HUGEPAGE_ALWAYS", {"transparent_hugepage=always", ""}},
      {"CONFIG_TRANSPARENT_HUGEPAGE_MADVISE", {"transparent_hugepage=madvise", ""}},
      {"CONFIG_TRANSPARENT_HUGEPAGE_NEVER", {"transparent_hugepage=never", ""}}};
  if (option == "CONFIG_CMA_SIZE_MBYTES") return "cma=" + (value == "n" ? "0" : value) + 'M';
  const auto found = kSwitches.find(option);
  const std::string argument = found == kSwitches.end() ? ""
                               : value == "y"           ? found->second.first
                                                        : found->second.second;
  return argument.empty() ? std::nullopt : std::optional(argument);
}

}  // namespace krepro
