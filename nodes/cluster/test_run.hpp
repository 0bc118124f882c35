// What came of one test on one node.
#pragma once

#include "nodes/agent/protocol.hpp"

namespace krepro {

/// Why a node stopped answering. All but lab_error are the kernel's doing.
BOOST_DEFINE_ENUM_CLASS(FaultKind, lab_error, panic, hang, reset)

struct NodeFault {
  FaultKind kind = FaultKind::lab_error;
  std::string detail;
  bool went_silent = false;  ///< it was sent into a kernel, and could not be reached there

  bool blames_kernel() const { return kind != FaultKind::lab_error; }
};
BOOST_DESCRIBE_STRUCT(NodeFault, (), (kind, detail, went_silent))

struct Batch {
  Case tested;
  std::vector<Trial> trials{};
  std::vector<MemoryRegion> leaked{};
};
BOOST_DESCRIBE_STRUCT(Batch, (), (tested, trials, leaked))

struct TestResult {
  std::vector<Batch> batches;
  LogLines other_log;  ///< logged during the test, but in none of its trials
  std::optional<NodeFault> fault;

  bool has_a_failure() const;
  /// Every line, in order of time.
  LogLines kernel_log() const;
};
BOOST_DESCRIBE_STRUCT(TestResult, (), (batches, other_log, fault))

BOOST_DEFINE_ENUM_CLASS(Moment, before, first_failure, after)

struct BatchSnapshot {
  Case tested;
  Moment moment = Moment::before;
  Snapshot snapshot;
};
BOOST_DESCRIBE_STRUCT(BatchSnapshot, (), (tested, moment, snapshot))

/// Assembles the agent's replies. It is whole at every point, in case the node dies.
class TestRun {
 public:
  explicit TestRun(const TestSpec& spec) : cases_(spec.cases) {}

  /// True once the test has ended. Throws if `reply` has no place here.
  bool take(Reply reply);

  /// Ends the test, and counts the fault as a trial of the batch that was running.
  void lose_node(const NodeFault& fault);

  /// Makes errors of its trials, which show nothing of the kernel, and ends the boot's tests.
  void discount(const std::string& why);

  /// Ends a test that cannot even be started.
  void mark_unsupported(const std::string& why);

  const TestResult& result() const { return result_; }
  const std::vector<BatchSnapshot>& snapshots() const { return snapshots_; }

 private:
  Batch& current_batch();
  void add_trial(TrialEnded ended);
  void add_snapshot(Moment moment, std::optional<Snapshot> snapshot);
  void place(LogLines lines);

  std::vector<Case> cases_;
  bool in_batch_ = false;
  TestResult result_;
  std::vector<BatchSnapshot> snapshots_;
};

}  // namespace krepro
