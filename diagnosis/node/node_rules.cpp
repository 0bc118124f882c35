#include "diagnosis/node/node_rules.hpp"

#include <fmt/format.h>

#include "diagnosis/fabric/fabric_rules.hpp"
#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/logs/log_reader.hpp"
#include "diagnosis/regressions/regression.hpp"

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

/// CMA is handed out once it is over half of free memory, so a pool matters from twice its size.
std::optional<Finding> cma_pool_rule(const Subject& subject) {
  const auto pool = subject.meminfo("CmaTotal");
  if (!pool || 2 * *pool <= subject.floor_bytes) return std::nullopt;
  return make_finding(FindingId::large_cma_pool,
                      fmt::format("CmaTotal {} is over half the floor of {}", brief_size(*pool),
                                  brief_size(subject.floor_bytes)));
}

std::optional<Finding> memlock_rule(const Subject& subject) {
  // NCCL pins about 18 MiB a channel for each communicator, and large jobs pin gigabytes.
  constexpr std::int64_t kAmpleBytes = std::int64_t{8} << 30U;
  const auto& memlock = subject.node.snapshot.memlock.value;
  if (!memlock || memlock->exempt || !memlock->limit_bytes ||
      *memlock->limit_bytes >= kAmpleBytes) {
    return std::nullopt;
  }
  return make_finding(
      FindingId::memlock_limit,
      "the limit is " + brief_size(static_cast<std::uint64_t>(*memlock->limit_bytes)));
}

std::optional<Finding> rdma_device_rule(const Subject& subject) {
  const auto& devices = subject.node.snapshot.rdma_devices.value;
  if (!devices || !devices->empty()) return std::nullopt;
  return make_finding(FindingId::no_rdma_device, "/sys/class/infiniband lists none");
}

std::optional<Finding> idle_rule(const Subject& subject) {
  const auto free = subject.meminfo("MemFree");
  if (!free || *free >= subject.floor_bytes) return std::nullopt;
  return make_finding(FindingId::not_idle,
                      fmt::format("MemFree {} is under the floor of {}", brief_size(*free),
                                  brief_size(subject.floor_bytes)));
}

std::optional<Finding> kernel_log_rule(const Subject& subject) {
  if (subject.node.kernel_log.value) return std::nullopt;
  return make_finding(FindingId::kernel_log_unreadable, subject.node.kernel_log.unavailable);
}

std::optional<Finding> idle_states_rule(const Subject& subject) {
  constexpr std::int64_t kDeepUs = 100;  // about a healthy round trip
  for (const auto& [name, latency] : subject.node.setup.idle_latency_us) {
    if (latency > kDeepUs)
      return make_finding(FindingId::deep_idle_states,
                          fmt::format("{} takes {} us to leave", name, latency));
  }
  return std::nullopt;
}

}  // namespace

Findings diagnose_state(const NodeState& node, double floor_percent) {
  const auto total = static_cast<double>(node.snapshot.memory.kib("MemTotal").value_or(0)) * kKiB;
  const Subject subject{node, static_cast<std::uint64_t>(total * floor_percent / 100)};
  Findings findings;
  for (const Regression& each : known_regressions())
    merge_findings(findings, each.diagnose(each.observe(node)));
  for (const auto rule : {cma_pool_rule, memlock_rule, rdma_device_rule, idle_rule, kernel_log_rule,
                          idle_states_rule}) {
    if (const auto finding = rule(subject)) merge_findings(findings, {*finding});
  }
  merge_findings(findings, diagnose_ports(node));
  return findings;
}

Findings diagnose_node(const NodeState& node, double floor_percent) {
  Findings findings = diagnose_state(node, floor_percent);
  if (node.kernel_log.value) merge_findings(findings, diagnose_log(*node.kernel_log.value));
  return findings;
}

}  // namespace krepro
