#pragma once

#include <boost/describe/class.hpp>

#include "base/names.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Severity, fault, warning, note)

BOOST_DEFINE_ENUM_CLASS(FindingId, kho_active, kho_disabled, large_cma_pool, memlock_limit,
                        no_rdma_device, not_idle, region_leak, kernel_oops, kernel_warning,
                        kernel_stall, xid, host_oom, mkey_exhausted, mlx5_error, nvrm_no_memory,
                        nvrm_message, argument_ignored, kernel_log_unreadable)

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
