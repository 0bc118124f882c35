#include "nodes/cluster/test_run.hpp"

namespace krepro {

bool TestResult::has_a_failure() const {
  return std::ranges::any_of(batches, [](const Batch& batch) {
    return std::ranges::any_of(batch.trials, is_failure, &Trial::outcome);
  });
}

LogLines TestResult::kernel_log() const {
  LogLines lines = other_log;
  for (const Batch& batch : batches) {
    for (const Trial& trial : batch.trials) {
      lines.insert(lines.end(), trial.kernel_log.begin(), trial.kernel_log.end());
    }
  }
  std::ranges::stable_sort(lines, {}, &LogLine::time_us);
  return lines;
}

/// Between batches, that is the one about to start; after the last, still the last.
Batch& TestRun::current_batch() {
  if (!std::exchange(in_batch_, true) && result_.batches.size() < cases_.size()) {
    result_.batches.push_back({cases_[result_.batches.size()]});
  }
  return result_.batches.at(result_.batches.size() - 1);
}

void TestRun::add_trial(TrialEnded ended) {
  current_batch().trials.push_back(std::move(ended.trial));
  add_snapshot(Moment::first_failure, std::move(ended.snapshot));
}

void TestRun::add_snapshot(Moment moment, std::optional<Snapshot> snapshot) {
  const Case& tested = current_batch().tested;
  if (snapshot) snapshots_.push_back({tested, moment, std::move(*snapshot)});
}

/// Lines from the journal arrive after the test, and find their trials by time.
void TestRun::place(LogLines lines) {
  for (LogLine& line : lines) {
    LogLines* home = &result_.other_log;
    for (Batch& batch : result_.batches) {
      for (Trial& trial : batch.trials) {
        if (trial.began_us <= line.time_us && line.time_us <= trial.ended_us) {
          home = &trial.kernel_log;
        }
      }
    }
    home->push_back(std::move(line));
  }
}

bool TestRun::take(Reply reply) {
  if (auto* began = std::get_if<BatchBegan>(&reply)) {
    std::ranges::move(began->earlier_log, std::back_inserter(result_.other_log));
    add_snapshot(Moment::before, std::move(began->snapshot));
  } else if (auto* trial = std::get_if<TrialEnded>(&reply)) {
    add_trial(std::move(*trial));
  } else if (auto* ended = std::get_if<BatchEnded>(&reply)) {
    current_batch().leaked = std::move(ended->leaked);
    add_snapshot(Moment::after, std::move(ended->snapshot));
    in_batch_ = false;
  } else {
    auto& last = std::get<TestEnded>(reply);
    if (last.cut_short) add_trial(std::move(*last.cut_short));
    place(std::move(last.later_log));
    return true;
  }
  return false;
}

void TestRun::mark_unsupported(const std::string& why) {
  for (const Case& tested : cases_) {
    result_.batches.push_back(
        {tested, {{.outcome = Outcome::unsupported, .stage = "join", .detail = why}}});
  }
}

void TestRun::discount(const std::string& why) {
  for (Batch& batch : result_.batches) {
    for (Trial& trial : batch.trials) {
      trial.outcome = Outcome::error;
      trial.detail = why;
    }
  }
  lose_node({FaultKind::lab_error, why});
}

void TestRun::lose_node(const NodeFault& fault) {
  Trial trial{.stage = "node", .detail = fault.detail};
  if (fault.blames_kernel()) {
    trial.outcome = fault.kind == FaultKind::hang ? Outcome::hang : Outcome::crash;
    trial.error = name_of(fault.kind);
  }
  add_trial({std::move(trial), std::nullopt});
  result_.fault = fault;
}

}  // namespace krepro
