#pragma once

#include <boost/describe/class.hpp>

#include "base/names.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Severity, fault, warning, note)

/// diagnosis/catalogue.cpp says what each means.
KREPRO_DEFINE_LONG_ENUM(FindingId, kho_active, kho_disabled, kho_next_boot, large_cma_pool,
                        memlock_limit, no_rdma_device, not_idle, region_leak, kernel_oops,
                        kernel_warning, kernel_stall, xid, host_oom, mkey_exhausted, mlx5_error,
                        nvrm_no_memory, nvrm_message, argument_ignored, kernel_log_unreadable,
                        reg_mr_enomem, reg_mr_failed, dmabuf_reg_failed, gpudirect_unavailable,
                        queue_failed, gid_empty, gid_stale, peer_unreachable, connect_retrying,
                        retry_exceeded, remote_invalid_request, completion_error, port_error,
                        socket_fallback, netdev_as_device, no_socket_interface, low_bandwidth,
                        wrong_values, driver_mismatch, driver_not_loaded, nccl_version_mismatch,
                        duplicate_gpu, shm_too_small, cuda_oom, collective_timeout,
                        rendezvous_failed, peer_closed, nccl_error, unknown_error,
                        twin_without_address, twin_not_used, link_local_address, mtu_mismatch,
                        no_shared_subnet, deep_idle_states, holds_incomplete, module_missing,
                        boot_setting_ignored, undetermined)

struct Finding {
  FindingId id{};
  Severity severity = Severity::note;
  std::string summary;
  std::string evidence;  ///< the line or the values that it rests on
  std::string remedy;
  int count = 1;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (id, severity, summary, evidence, remedy, count))

using Findings = std::vector<Finding>;

/// Keeps one finding of each id, the first seen, and counts the rest. Gravest first.
inline void merge_findings(Findings& findings, const Findings& more) {
  for (const Finding& finding : more) {
    const auto same = std::ranges::find(findings, finding.id, &Finding::id);
    if (same != findings.end()) {
      same->count += finding.count;
    } else {
      findings.insert(std::ranges::upper_bound(findings, finding.severity, {}, &Finding::severity),
                      finding);
    }
  }
}

inline bool has_finding(const Findings& findings, FindingId id) {
  return std::ranges::find(findings, id, &Finding::id) != findings.end();
}

}  // namespace krepro
