#include "diagnosis/findings/kernel_failure.hpp"

#include <re2/re2.h>

#include <array>

namespace krepro {
namespace {

/// A program's own bug gives these, and NVIDIA's device plugin keeps a GPU in service after them.
constexpr std::array kApplicationXids = {13, 31, 43, 45, 68, 109};

bool is_fatal_xid(const std::string& line) {
  static const RE2 kXid(R"(Xid \([^)]*\): (\d+))", RE2::Latin1);
  int number = 0;
  return !RE2::PartialMatch(line, kXid, &number) ||
         std::ranges::count(kApplicationXids, number) == 0;
}

}  // namespace

bool is_kernel_failure(const Finding& finding) {
  // A task that is blocked for minutes may only be waiting for a disk or an NFS server.
  static const RE2 kLockup("(?i)lockup", RE2::Latin1);
  return finding.id == FindingId::kernel_oops ||
         (finding.id == FindingId::kernel_stall && RE2::PartialMatch(finding.evidence, kLockup)) ||
         (finding.id == FindingId::xid && is_fatal_xid(finding.evidence));
}

}  // namespace krepro
