#pragma once

#include "matrix/steps.hpp"

namespace krepro {

struct Visit {
  BootStep step;
  std::optional<Step> undo{};  ///< still owed
  std::optional<BootResult> boot{};
  std::vector<TestResults> tests{};
  std::optional<Step> under_way{};
  bool abandoned = false;  ///< its controller went away before it was home
  bool abandoned_in_test = false;

  /// The fault that ended it, at boot or in a test.
  std::optional<NodeFault> fault() const;

  /// It has nothing left to run: it need not be repeated.
  bool finished(std::size_t test_count) const { return fault() || tests.size() >= test_count; }
};

/// What a journal's entries add up to.
class History {
 public:
  /// Throws std::logic_error if `entry` cannot follow the ones before it.
  void apply(Entry entry);

  const std::vector<Visit>& visits() const { return visits_; }

  bool undo_is_owed() const {
    return std::ranges::any_of(visits_, [](const Visit& visit) { return visit.undo.has_value(); });
  }

 private:
  void take(const Intent& intent);
  void take(BootResult result);
  void take(TestResults results);
  void take(HomeResult result);
  void take(Resumed);

  template <typename Expected>
  Visit& settle(VisitId id);

  std::vector<Visit> visits_;
};

}  // namespace krepro
