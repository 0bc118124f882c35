#include "diagnosis/log_rules.hpp"

#include <re2/re2.h>

#include <array>

namespace krepro {
namespace {

struct Rule {
  FindingId id;
  Severity severity;
  RE2 pattern;
  const char* summary;
  const char* remedy;
};

/// The first rule that matches wins, so the specific ones come first.
const auto& rules() {
  using enum FindingId;
  using enum Severity;
  static const std::array<Rule, 10> table{{
      {kernel_oops, fault,
       R"(\bOops\b|\bkernel BUG at |Unable to handle kernel |general protection fault[,:]|)"
       R"(\bBUG: (kernel NULL|unable to handle|Bad page)|Kernel panic - not syncing)",
       "the kernel crashed", "Report it with the whole trace from the kernel log"},
      {kernel_stall, warning,
       R"(soft lockup - CPU|hard LOCKUP|blocked for more than \d+ seconds|detected stalls? on CPU)",
       "the kernel stalled", "See the trace in the kernel log"},
      {kernel_warning, warning, R"(\bWARNING: (CPU: \d+ PID: \d+ at |.*\bat .*CPU#\d+))",
       "the kernel logged a warning with a trace", "See the trace in the kernel log"},
      {xid, fault, R"(NVRM: Xid \(PCI:[^)]*\): \d+)", "the GPU reported an Xid error",
       "Run nvidia-bug-report.sh before rebooting"},
      {host_oom, warning, R"([Oo]ut of memory.*: Killed process|\boom-kill:|invoked oom-killer)",
       "the kernel killed a process for lack of memory", "Stop other workloads and run again"},
      {nvrm_no_memory, warning, R"(NVRM: .*NV_ERR_NO_MEMORY)",
       "the NVIDIA driver could not allocate memory; good kernels log this too",
       "Judge by the trials, not by this line"},
      {nvrm_message, note, R"(NVRM: .*([Ff]ail|[Ee]rror|mismatch|fallen off))",
       "the NVIDIA driver logged an error", "See the kernel log"},
      {mkey_exhausted, fault, R"(CREATE_MKEY.*limits exceeded)", "the NIC is out of memory keys",
       "Find who holds them with: rdma resource show mr"},
      {mlx5_error, warning,
       R"(mlx5.*(\bfailed\b|\bsyndrome\b|health compromised|[Ff]atal error|\btimeout\b))",
       "the NIC's driver logged an error", "See the kernel log"},
      {argument_ignored, note,
       R"(Malformed early option|Unknown kernel command line parameters "(|.* )kho)",
       "the kernel did not take a boot argument",
       "Check its spelling, and that this kernel has it"},
  }};
  return table;
}

}  // namespace

std::optional<Finding> diagnose_line(std::string_view line) {
  for (const Rule& rule : rules()) {
    if (RE2::PartialMatch({line.data(), line.size()}, rule.pattern)) {
      return Finding{rule.id, rule.severity, rule.summary, std::string(line), rule.remedy};
    }
  }
  return std::nullopt;
}

Findings diagnose_log(const LogLines& lines) {
  Findings findings;
  for (const LogLine& line : lines) {
    if (const auto finding = diagnose_line(line.text)) merge_findings(findings, {*finding});
  }
  return findings;
}

}  // namespace krepro
