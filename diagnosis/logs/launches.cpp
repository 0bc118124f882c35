#include "diagnosis/logs/launches.hpp"

#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/findings/kernel_failure.hpp"

namespace krepro {
namespace {

using enum FindingId;

/// Whether all that went wrong in `effects` could follow from `causes`.
bool all_follow(const PlacedFindings& effects, const PlacedFindings& causes) {
  return std::ranges::all_of(effects, [&](const Finding& effect) {
    return !stops_a_job(effect) || kind_of(effect.id).depth == Depth::symptom ||
           std::ranges::any_of(causes, [&](const Finding& cause) {
             return cause.id == effect.id ||
                    std::ranges::count(kind_of(cause.id).explains, effect.id) > 0;
           });
  });
}

/// Once a kernel has faulted every CUDA call fails, and cuBLAS blames that on memory.
void drop_false_lack_of_memory(PlacedFindings& launch) {
  const auto fault = std::ranges::find(launch, cuda_error, &Finding::id);
  if (fault == launch.end() || contains(fault->evidence, "CUBLAS_STATUS_")) return;
  std::erase_if(launch, [](const Finding& each) {
    return each.id == cuda_oom && contains(each.evidence, "CUBLAS_STATUS_ALLOC_FAILED");
  });
}

}  // namespace

bool Launches::is_surely_another(const Rule& start) const {
  return start.sign == Sign(Clue::launch) && starts_.contains(&start);
}

bool Launches::ends_at(const Rule& start) const {
  return is_surely_another(start) || tally_.has_fault() ||
         (starts_.contains(&start) && tally_.has_crash()) ||
         (tally_.has_unknown_error() && begins_a_program(start));
}

/// A program that gets ready has got past its own errors, and not those of one before it.
bool Launches::begins_a_program(const Rule& start) const {
  const auto begins_work = [](const Rule* rule) { return rule->begins.has_value(); };
  const bool is_its_next_step = start.sign == Sign(Clue::rank_start) && !starts_.contains(&start) &&
                                !tally_.was_ready() && std::ranges::any_of(starts_, begins_work);
  return begins_work(&start) && !is_its_next_step;
}

void Launches::take_node_mark(const Hit& mark) {
  constexpr std::size_t kMaxNodes = 256, kLongestName = 64;
  const std::vector<std::string>& captures = mark.match().captures;
  if (captures.empty()) return;
  const std::pair node(&mark.rule, captures.back().substr(0, kLongestName));
  const std::string time = captures.size() > 1 ? captures.front().substr(0, kLongestName) : "";
  is_in_summary_ = tally_.has_given_up();
  if (node_marks_.size() == kMaxNodes && !node_marks_.contains(node)) return;
  NodeMarks& marks = node_marks_[node];
  // A wrapper may print the end of a launch's output once more.
  if (!time.empty() && std::exchange(marks.last_time, time) == time) return;
  has_mark_ = true;
  // The other nodes' second marks are of this same launch.
  if (++marks.count > most_marks_) most_marks_ = marks.count, newness_ = Newness::sure;
}

void Launches::take_gave_up() {
  tally_.take_gave_up();
  is_in_summary_ = false;  // it was cut short, and the next border opens another
}

void Launches::take_border(std::size_t line) {
  if (is_in_summary_) begin_another(line, Newness::unproven);
}

void Launches::take_start(const Rule& start, std::size_t last_line) {
  tally_.take_start();
  if (ends_at(start)) {
    begin_another(last_line, is_surely_another(start) ? Newness::sure : Newness::unless_an_echo);
  } else if (newness_ == Newness::unproven) {
    newness_ = Newness::unless_an_echo;
  }
  starts_.insert(&start);
}

void Launches::begin_another(std::size_t line, Newness newness) {
  end_launch(line);
  ++count_;
  newness_ = newness;
  is_in_summary_ = false;
  if (newness != Newness::unproven) starts_.clear();
}

/// The logs of several ranks, one after another, look like several launches.
bool Launches::continues_the_last(const PlacedFindings& found) const {
  if (newness_ == Newness::sure || tally_.was_ready()) return false;
  if (newness_ == Newness::unproven) return true;
  PlacedFindings last;
  std::ranges::copy_if(findings_, std::back_inserter(last),
                       [&](const PlacedFinding& each) { return each.launch + 1 == count_; });
  return all_follow(found, last) || all_follow(last, found);
}

void Launches::mark_what_follows_an_echo(PlacedFindings& found) const {
  for (PlacedFinding& later : found) {
    if (later.id != unknown_error && !is_a_wait(later)) continue;
    const auto is_before = [&](const PlacedFinding& each) {
      // A failure to meet is the last of a chain of exceptions.
      const bool ends_its_chain = later.id == unknown_error && each.id == rendezvous_failed;
      return is_an_echo(each) && stops_a_job(each) && (each.line < later.line || ends_its_chain);
    };
    // Only a mark of its own shows that this part of a launch is from another node.
    later.follows_an_echo =
        std::ranges::any_of(found, is_before) ||
        (!has_mark_ && std::ranges::any_of(findings_, [&](const PlacedFinding& each) {
          return each.launch == count_ && is_before(each);
        }));
  }
}

/// torchrun prints no summary if its own agents do not meet, so the crash may be a launch older.
void Launches::doubt_crash_before(const PlacedFindings& found) {
  if (has_mark_ || std::ranges::count(found, rendezvous_failed, &Finding::id) == 0) return;
  for (PlacedFinding& each : findings_)
    each.follows_an_echo |= each.id == unknown_error && each.launch == count_;
}

void Launches::end_launch(std::size_t last_line) {
  if (const auto& error = unfinished_.missing_results()) tally_.take_last_words(*error);
  PlacedFindings found = tally_.conclude(last_line);
  for (PlacedFinding& finding : found) {
    // In a job's own log, these are what stopped it.
    if (finding.id == host_oom || finding.id == no_rdma_device || finding.id == kernel_stall)
      finding.severity = Severity::fault;
  }
  drop_false_lack_of_memory(found);
  if (auto stage = unfinished_.open_stage(); stage && std::ranges::none_of(found, stops_a_job))
    found.push_back(std::move(*stage));
  if (continues_the_last(found)) --count_;
  mark_what_follows_an_echo(found);
  doubt_crash_before(found);
  for (PlacedFinding& finding : found) {
    finding.launch = count_;
    keep_latest(findings_, std::move(finding));
  }
  tally_ = {};
  unfinished_ = {};
  has_mark_ = false;
}

PlacedFindings Launches::finish(std::size_t last_line) {
  end_launch(last_line);
  return std::exchange(findings_, {});
}

bool stops_a_job(const Finding& finding) {
  return finding.id == unknown_error ||
         (finding.severity == Severity::fault && kind_of(finding.id).depth != Depth::state);
}

void keep_latest(PlacedFindings& kept, PlacedFinding finding) {
  const auto same = std::ranges::find(kept, finding.id, &Finding::id);
  if (same == kept.end()) return kept.push_back(std::move(finding));
  const int lines = add_counts(same->count, finding.count);
  const auto rank = [](const PlacedFinding& each) {
    // A program's Xid 31 must not hide an Xid 79.
    return std::tuple(each.severity, SIZE_MAX - each.launch, each.follows_an_echo,
                      !is_kernel_failure(each));
  };
  if (rank(finding) < rank(*same)) *same = std::move(finding);
  same->count = lines;
}

void mark_earlier_launches(PlacedFindings& findings) {
  std::map<std::size_t, std::size_t> latest;  // by service
  for (const PlacedFinding& each : findings) {
    if (stops_a_job(each)) latest[each.service] = std::max(latest[each.service], each.launch);
  }
  for (PlacedFinding& each : findings)
    each.is_earlier = each.launch < latest[each.service] && kind_of(each.id).depth != Depth::state;
}

}  // namespace krepro
