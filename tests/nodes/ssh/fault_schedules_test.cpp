// Every kind of change to a pair, with each kind of fault at each of its steps. A schedule's seed
// chooses a second fault on the other node, and whether the nodes or `krepro restore` act first.
#include <fmt/format.h>

#include <random>

#include "base/error.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/ssh/holds.hpp"
#include "tests/nodes/simulated_pair.hpp"

namespace krepro {
namespace {

using NodeFilesAndPackages = std::map<std::string, std::string>;

BOOST_DEFINE_ENUM_CLASS(Mishap, kill, lose_request, lose_answer, cut_between_requests,
                        cut_in_helper)

constexpr int kMishaps = 5;

struct PairChange {
  const char* name;
  std::function<void(SimulatedPair&)> set_up;
  /// True if it says that the nodes are in the new state.
  std::function<bool(SimulatedPair&)> make;
};

bool change_holds(SimulatedPair& pair, HoldAction action) {
  Fleet fleet(pair.job.settings, pair.controller());
  fleet.connect();
  HoldOutcome outcome =
      plan_holds(fleet, action, {SimulatedNode::kNewer, "1", SimulatedNode::kHomeDriver});
  if (outcome.refused.empty()) apply_holds(fleet, outcome);
  return outcome.applied;
}

std::vector<PairChange> pair_changes() {
  const auto nothing = [](SimulatedPair&) {};
  const auto holds = [](HoldAction action) {
    return [action](SimulatedPair& pair) { return change_holds(pair, action); };
  };
  const auto by_kernel = [](SimulatedPair& pair) {
    return pair.cure({SimulatedNode::kNewer, "kho=off"}, {});
  };
  const auto by_package = [](SimulatedPair& pair) {
    return pair.cure({"", "kho=off"}, {SimulatedNode::kMitigation});
  };
  return {{"a trial", nothing, [](SimulatedPair& pair) { return pair.boot_and_go_home(), true; }},
          {"a cure by a kernel", nothing, by_kernel},
          {"a cure by a package", nothing, by_package},
          {"undoing a kernel", by_kernel, holds(HoldAction::undo)},
          {"undoing a package", by_package, holds(HoldAction::undo)},
          {"a hold", nothing, holds(HoldAction::hold)},
          {"a lift", holds(HoldAction::hold), holds(HoldAction::lift)},
          {"undoing a hold", holds(HoldAction::hold), holds(HoldAction::undo)}};
}

NodeFilesAndPackages state_of(const SimulatedNode& node) {
  NodeFilesAndPackages state = node.describe();
  state["changes to undo"] = std::to_string(read_undo(node.machine()).size());
  return state;
}

void schedule_fault(SimulatedPair& pair, SimulatedNode& node, Mishap mishap, int step) {
  if (mishap == Mishap::cut_in_helper) return node.cut_power_after(step);
  pair.strike(node, step, [&pair, &node, mishap] {
    using Drop = SimulatedLink::Drop;
    if (mishap == Mishap::kill) pair.is_killed = true;
    if (mishap == Mishap::cut_between_requests) node.power_on();
    if (mishap == Mishap::lose_request) pair.link_to(node).drop = Drop::request;
    if (mishap == Mishap::lose_answer) pair.link_to(node).drop = Drop::answer;
  });
}

/// Nothing if the controller was killed, or gave up.
std::optional<bool> attempt(SimulatedPair& pair,
                            const std::function<bool(SimulatedPair&)>& action) {
  try {
    return action(pair);
  } catch (const Killed&) {
    pair.is_killed = false;
  } catch (const std::runtime_error& error) {
    EXPECT_THAT(error.what(),
                testing::AnyOf(HasSubstr("stopped answering"), HasSubstr("connection was reset")));
  }
  return std::nullopt;
}

void leave_both_alone(SimulatedPair& pair) {
  for (SimulatedNode* node : {&pair.first, &pair.second}) {
    try {
      node->leave_alone();
    } catch (const PowerCut&) {
      node->power_on();
      node->leave_alone();
    }
  }
}

class FaultSchedules {
 public:
  explicit FaultSchedules(PairChange change) : change_(std::move(change)) {
    SimulatedPair pair;
    change_.set_up(pair);
    before_ = state_of(pair.first);
    EXPECT_TRUE(change_.make(pair));
    after_ = state_of(pair.first);
    EXPECT_EQ(before_ == after_, change_.name == std::string("a trial"));
  }

  /// False if the change has fewer steps.
  bool play(Mishap mishap, bool first_is_hit, int step, unsigned seed) const {
    SCOPED_TRACE(
        fmt::format("{}: {} at step {}, seed {}", change_.name, name_of(mishap), step, seed));
    std::mt19937 random(seed);
    SimulatedPair pair;
    change_.set_up(pair);
    pair.units_are_quick = random() % 2 == 0;

    SimulatedNode& victim = first_is_hit ? pair.first : pair.second;
    schedule_fault(pair, victim, mishap, step);
    const bool has_second_fault = random() % 3 == 0;
    if (has_second_fault) {
      const auto second = static_cast<Mishap>(random() % kMishaps);
      schedule_fault(pair, first_is_hit ? pair.second : pair.first, second,
                     static_cast<int>(random() % (second == Mishap::cut_in_helper ? 200 : 40)));
    }
    const std::optional<bool> claimed = attempt(pair, change_.make);
    const bool has_struck = pair.link_to(victim).faults.empty() && !victim.awaits_power_cut();
    if (random() % 2 == 0) {
      leave_both_alone(pair);
      for (const SimulatedNode* node : {&pair.first, &pair.second}) expect_whole(*node);
    }
    restore(pair);
    expect_whole(pair.first);
    EXPECT_EQ(state_of(pair.second), state_of(pair.first));
    if (claimed) {
      EXPECT_EQ(state_of(pair.first), *claimed ? after_ : before_);
    }
    // The second fault may have ended it early, so that step is still to be tried.
    return has_struck || (has_second_fault && play(mishap, first_is_hit, step, seed + 1'000'000));
  }

 private:
  void expect_whole(const SimulatedNode& node) const {
    if (const NodeFilesAndPackages state = state_of(node); state != after_) {
      EXPECT_EQ(state, before_);
    }
  }

  /// Again if a fault that is still to come strikes it.
  static void restore(SimulatedPair& pair) {
    const auto once = [](SimulatedPair& each) {
      Fleet fleet(each.job.settings, each.controller());
      return restore_nodes(fleet), true;
    };
    EXPECT_TRUE(attempt(pair, once) || attempt(pair, once) || attempt(pair, once));
    for (SimulatedNode* node : {&pair.first, &pair.second}) {
      node->cut_power_after(-1);
      node->tend_if_it_would_not_wait();
    }
  }

  PairChange change_;
  NodeFilesAndPackages before_, after_;
};

TEST(FaultSchedules, AtSomeStepOfEachChangeLeaveAllNodesOldOrAllNew) {
  std::mt19937 random(15);
  for (const PairChange& change : pair_changes()) {
    const FaultSchedules schedules(change);
    for (int kind = 0; kind < kMishaps; ++kind) {
      const auto mishap = static_cast<Mishap>(kind);
      auto step = static_cast<int>(random() % (mishap == Mishap::cut_in_helper ? 160 : 32));
      while (!schedules.play(mishap, kind % 2 == 0, step, static_cast<unsigned>(random())) &&
             step > 0)
        step /= 2;
    }
  }
}

TEST(FaultSchedules, RestoreMakesNodesAgreeWhereverAHoldIsKilled) {
  const std::vector<PairChange> changes = pair_changes();
  const FaultSchedules schedules(
      *std::ranges::find(changes, std::string_view("a hold"), &PairChange::name));
  int step = 0;
  while (schedules.play(Mishap::kill, false, step, static_cast<unsigned>(step))) ++step;
  EXPECT_GT(step, 3);
}

class FaultSchedulesAtEveryStep : public testing::TestWithParam<std::size_t> {};

TEST_P(FaultSchedulesAtEveryStep, LeaveAllNodesOldOrAllNew) {
  const PairChange change = pair_changes().at(GetParam());
  const FaultSchedules schedules(change);
  unsigned played = 0;
  for (int kind = 0; kind < 2 * kMishaps; ++kind) {
    for (int step = 0; !HasFailure() &&
                       schedules.play(static_cast<Mishap>(kind / 2), kind % 2 == 0, step, played);
         ++step)
      ++played;
  }
  std::cout << change.name << ": " << played << " schedules\n";
  EXPECT_GT(played, 50);
}

INSTANTIATE_TEST_SUITE_P(Soak, FaultSchedulesAtEveryStep,
                         testing::Range<std::size_t>(0, pair_changes().size()));

}  // namespace
}  // namespace krepro
