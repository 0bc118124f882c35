#pragma once

#include <boost/describe/class.hpp>

#include "base/names.hpp"
#include "finding_ids.hpp"  // made from diagnosis/rules

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Severity, fault, warning, note)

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
