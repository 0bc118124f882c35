#include "diagnosis/node_rules.hpp"

#include <fmt/format.h>

#include "diagnosis/kho.hpp"
#include "diagnosis/log_rules.hpp"

namespace krepro {
namespace {

struct Subject {
  const NodeState& node;
  std::uint64_t floor_bytes;

  std::optional<std::uint64_t> meminfo(const std::string& key) const {
    const auto kib = node.snapshot.memory.kib(key);
    if (!kib) return std::nullopt;
    return static_cast<std::uint64_t>(*kib) * kKiB;
  }
};

std::optional<Finding> kho_rule(const Subject& subject) {
  const Kho kho = diagnose_kho(subject.node);
  if (kho.state == KhoState::on) {
    return Finding{FindingId::kho_active, kho.inferred ? Severity::warning : Severity::fault,
                   "Kexec HandOver (KHO) is on, and its scratch memory is CMA", kho.evidence,
                   "Boot with kho=off"};
  }
  if (kho.state == KhoState::self_disabled) {
    return Finding{FindingId::kho_disabled, Severity::warning,
                   "KHO turned itself off for this boot, which hides the bug", kho.evidence,
                   "To test KHO, add memory, shrink the initramfs or set kho_scratch=; to avoid "
                   "it, boot with kho=off"};
  }
  return std::nullopt;
}

/// CMA is handed out once it is over half of free memory, so a pool matters from twice its size.
std::optional<Finding> cma_pool_rule(const Subject& subject) {
  const auto pool = subject.meminfo("CmaTotal");
  if (!pool || 2 * *pool <= subject.floor_bytes) return std::nullopt;
  return Finding{FindingId::large_cma_pool, Severity::warning,
                 "an ordinary CMA pool is large enough to fail registration as KHO does",
                 fmt::format("CmaTotal {} is over half the floor of {}", brief_size(*pool),
                             brief_size(subject.floor_bytes)),
                 "Boot with a smaller cma="};
}

std::optional<Finding> memlock_rule(const Subject& subject) {
  // NCCL pins about 18 MiB a channel for each communicator, and large jobs pin gigabytes.
  constexpr std::int64_t kAmpleBytes = std::int64_t{8} << 30U;
  const auto& memlock = subject.node.snapshot.memlock.value;
  if (!memlock || memlock->exempt || !memlock->limit_bytes ||
      *memlock->limit_bytes >= kAmpleBytes) {
    return std::nullopt;
  }
  return Finding{FindingId::memlock_limit, Severity::warning,
                 "a memlock limit can give the same ENOMEM as the bug",
                 "the limit is " + brief_size(static_cast<std::uint64_t>(*memlock->limit_bytes)),
                 "Raise it: ulimit -l unlimited, LimitMEMLOCK=infinity or --ulimit memlock=-1"};
}

std::optional<Finding> rdma_device_rule(const Subject& subject) {
  const auto& devices = subject.node.snapshot.rdma_devices.value;
  if (!devices || !devices->empty()) return std::nullopt;
  return Finding{FindingId::no_rdma_device, Severity::warning, "there is no RDMA device",
                 "/sys/class/infiniband lists none",
                 "Check the NIC's cable and driver; to see the bug without a NIC, run ./dev demo "
                 "in krepro's source folder"};
}

std::optional<Finding> idle_rule(const Subject& subject) {
  const auto free = subject.meminfo("MemFree");
  if (!free || *free >= subject.floor_bytes) return std::nullopt;
  return Finding{FindingId::not_idle, Severity::warning,
                 "memory was full before the run, so the idle trials were under pressure too",
                 fmt::format("MemFree {} is under the floor of {}", brief_size(*free),
                             brief_size(subject.floor_bytes)),
                 "Stop workloads, then reboot or run: echo 3 | sudo tee /proc/sys/vm/drop_caches"};
}

std::optional<Finding> kernel_log_rule(const Subject& subject) {
  if (subject.node.kernel_log.value) return std::nullopt;
  return Finding{FindingId::kernel_log_unreadable, Severity::note,
                 "the kernel log cannot be read, so an Oops or Xid would go unseen",
                 subject.node.kernel_log.unavailable, "Join the group adm"};
}

}  // namespace

Findings diagnose_node(const NodeState& node, double floor_percent) {
  const auto total = static_cast<double>(node.snapshot.memory.kib("MemTotal").value_or(0)) * kKiB;
  const Subject subject{node, static_cast<std::uint64_t>(total * floor_percent / 100)};
  Findings findings;
  for (const auto rule :
       {kho_rule, cma_pool_rule, memlock_rule, rdma_device_rule, idle_rule, kernel_log_rule}) {
    if (const auto finding = rule(subject)) merge_findings(findings, {*finding});
  }
  if (node.kernel_log.value) merge_findings(findings, diagnose_log(*node.kernel_log.value));
  return findings;
}

}  // namespace krepro
