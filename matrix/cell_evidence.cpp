#include "matrix/cell_evidence.hpp"

#include <fmt/format.h>

#include "diagnosis/log_rules.hpp"
#include "matrix/evidence.hpp"

namespace krepro {
namespace {

/// By its PCI devices too, since a GPU whose driver did not load must not leave the held buffer
/// to clear the kernel.
bool has_gpu(const Observed& node) {
  const Identity& identity = node.identity;
  return identity.driver.value || (identity.gpus.value && !identity.gpus.value->empty());
}

Finding leak_finding(const Batch& batch) {
  std::uint64_t bytes = 0;
  for (const MemoryRegion& region : batch.leaked) bytes += region.length;
  return {FindingId::region_leak, Severity::warning, "memory regions were left registered",
          fmt::format("{} of {} in all after {}", count_of(batch.leaked.size(), "region"),
                      brief_size(bytes), batch.tested.name()),
          "See the tracker in that batch's last snapshot"};
}

class Gatherer {
 public:
  Gatherer(const Plan& plan, const History& history, std::size_t cell)
      : plan_(plan), tests_(plan.tests()) {
    cell_.asked = plan.cells().at(cell);
    std::vector<const Visit*> visits;
    for (const Visit& visit : history.visits()) {
      if (visit.step.cell != cell) continue;
      cell_.visits.push_back(visit.step.visit);
      if (visit.boot) visits.push_back(&visit);
      if (visit.boot && !visit.boot->fault) cell_.boot = visit.boot;
    }
    const bool gpu = cell_.boot && std::ranges::any_of(cell_.boot->nodes, has_gpu);
    for (const TestSpec& test : tests_) {
      for (const Case& each : test.cases())
        cell_.tallies.push_back({each, role_of(each.buffer, gpu)});
    }
    for (const Visit* visit : visits) add_visit(*visit, *visit->boot);
    if (!cell_.boot) return;
    for (const Observed& node : cell_.boot->nodes) merge_findings(cell_.findings, node.findings);
  }

  CellEvidence take() { return std::move(cell_); }

 private:
  void add_visit(const Visit& visit, const BootResult& boot) {
    failed_ = false;
    if (!boot.fault && !is_this_cell(visit, boot)) return;
    for (const TestResults& results : visit.tests) {
      for (std::size_t rank = 0; rank < results.nodes.size(); ++rank) {
        add_result(results.nodes[rank], boot.nodes.at(rank));
      }
    }
    const std::optional<NodeFault> fault = visit.fault();
    if (fault && fault->blames_kernel()) {
      blame_kernel(fmt::format("{} ({}): {}", boot.fault ? "it did not boot" : "it died in a test",
                               name_of(fault->kind), fault->detail));
    } else if (fault) {
      cell_.doubt = fault->detail;
    }
    const bool finished = !fault && visit.finished(tests_.size());
    cell_.boots_finished += finished ? 1 : 0;
    cell_.boots_failed += failed_ ? 1 : 0;
    cell_.boots_counted += finished || failed_ ? 1 : 0;
  }

  bool is_this_cell(const Visit& visit, const BootResult& boot) {
    const BootResult& latest = cell_.boot.value();
    if (const auto mismatch = find_mismatch(cell_.asked, boot)) {
      cell_.doubt = mismatch;
      return false;
    }
    if (!same_system(boot, latest)) {
      cell_.doubt =
          "the kernel, its arguments or the driver changed during the run; start a new one";
      return false;
    }
    // A controller on the node cannot record that node's crash, so a restart may have been one.
    if (plan_.backend == Backend::local && visit.abandoned_in_test &&
        boot.nodes.at(0).identity.boot_id.value != latest.nodes.at(0).identity.boot_id.value) {
      cell_.doubt =
          "this machine restarted after a test began; see journalctl -k -b -1 for a crash";
    }
    return true;
  }

  void add_result(const TestResult& result, const Observed& node) {
    for (const Batch& batch : result.batches) {
      const auto tally = std::ranges::find(cell_.tallies, batch.tested, &Tally::tested);
      if (tally == cell_.tallies.end()) throw std::invalid_argument("a batch is not in the plan");
      for (const Trial& reported : batch.trials) {
        const Trial trial = weigh_trial(reported, batch.tested, node, plan_.reg_mr.floor_percent);
        tally->add(trial);
        failed_ |= tally->role == Role::deciding && is_failure(trial.outcome);
      }
      if (!batch.leaked.empty()) merge_findings(cell_.findings, {leak_finding(batch)});
    }
    const Findings logged = diagnose_log(result.kernel_log());
    merge_findings(cell_.findings, logged);
    const auto oops = std::ranges::find(logged, FindingId::kernel_oops, &Finding::id);
    if (oops != logged.end()) blame_kernel("it oopsed in a test: " + oops->evidence);
  }

  void blame_kernel(const std::string& how) {
    failed_ = true;
    if (!cell_.kernel_failure) cell_.kernel_failure = how;
  }

  const Plan& plan_;
  std::vector<TestSpec> tests_;
  CellEvidence cell_;
  bool failed_ = false;  ///< in the visit being added
};

}  // namespace

CellEvidence gather_evidence(const Plan& plan, const History& history, std::size_t cell) {
  return Gatherer(plan, history, cell).take();
}

}  // namespace krepro
