#include "diagnosis/logs/unfinished_work.hpp"

#include "diagnosis/findings/catalogue.hpp"

namespace krepro {
namespace {

const char* if_unfinished(JobStage stage) {
  switch (stage) {
    case JobStage::server_start:
      return "the server did not finish starting";
    case JobStage::llama_start:
      return "llama-server did not finish starting";
    case JobStage::nccl_start:
      return "NCCL did not finish starting";
    case JobStage::benchmark:
      return "nccl-tests did not reach its summary";
    case JobStage::worker_wait:
      break;
  }
  return "vLLM was still waiting for a worker";
}

PlacedFinding unfinished(JobStage stage, const Hit& hit) {
  PlacedFinding finding{
      make_finding(FindingId::undetermined, hit.match().lines,
                   "Give it the whole log once the job has ended or timed out. For a hang, run "
                   "with NCCL_DEBUG=INFO and give it every rank's log"),
      hit.line};
  finding.summary = std::string(if_unfinished(stage)) + ": it hung, or the log is cut short";
  return finding;
}

}  // namespace

void UnfinishedWork::take(const Hit& hit) {
  const auto is = [&](Clue clue) { return hit.rule.sign == Sign(clue); };
  if (is(Clue::results_due)) {
    missing_results_ = {make_finding(FindingId::unknown_error, hit.match().lines), hit.line};
    missing_results_->summary = "the benchmark printed no result: it hung, or the log is cut short";
  } else if (is(Clue::progress) || is(Clue::ready) || is(Clue::bus_row) || is(Clue::bus_end)) {
    missing_results_.reset();
    end(JobStage::nccl_start);
    end(JobStage::worker_wait);
  }
  if (is(Clue::ready)) open_.clear();
  for (const JobStage stage : hit.rule.ends) end(stage);
  if (const auto& stage = hit.rule.begins;
      stage && std::ranges::count(open_, *stage, &OpenStage::first) == 0)
    open_.emplace_back(*stage, unfinished(*stage, hit));
}

void UnfinishedWork::end(JobStage stage) {
  std::erase_if(open_, [&](const OpenStage& each) { return each.first == stage; });
}

std::optional<PlacedFinding> UnfinishedWork::open_stage() const {
  if (open_.empty()) return std::nullopt;
  return open_.back().second;
}

}  // namespace krepro
