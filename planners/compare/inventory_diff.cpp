#include "planners/compare/inventory_diff.hpp"

#include <fmt/format.h>

#include <boost/math/statistics/univariate_statistics.hpp>

#include "base/lists.hpp"

namespace krepro {
namespace {

/// A kernel that is a little larger leaves a little less memory.
constexpr double kLeastShareKept = 0.99;

using FactKey = std::pair<std::size_t, std::string>;

std::map<FactKey, const NodeFact*> facts_of(const BootEvidence& boot, FactKind kind) {
  std::map<FactKey, const NodeFact*> facts;
  for (const NodeFact& each : boot.facts) {
    if (each.fact.kind == kind) facts[{each.rank, each.fact.name}] = &each;
  }
  return facts;
}

bool could_show(const BootEvidence& boot, const std::optional<Case>& tested) {
  if (!tested) return !boot.facts.empty();
  const CaseEvidence* evidence = boot.find(*tested);
  return evidence != nullptr && evidence->ran() && evidence->failed == 0;
}

struct UsualFact {
  std::optional<Case> tested;
  std::vector<double> amounts;
};

std::map<FactKey, UsualFact> facts_of_baseline(const std::vector<BootEvidence>& boots) {
  std::map<FactKey, UsualFact> usual;
  for (const BootEvidence& boot : boots) {
    if (boot.side != kBaselineSide) continue;
    for (const auto& [key, each] : facts_of(boot, FactKind::needed)) {
      usual[key].tested = each->tested;
      if (each->fact.amount) usual[key].amounts.push_back(*each->fact.amount);
    }
  }
  return usual;
}

void add_lost_facts(std::vector<BootEvidence>& boots) {
  std::map<FactKey, UsualFact> usual = facts_of_baseline(boots);
  for (BootEvidence& boot : boots) {
    const auto own = facts_of(boot, FactKind::needed);
    for (auto& [key, had] : usual) {
      if (!could_show(boot, had.tested)) continue;
      const auto& [rank, name] = key;
      Symptom symptom{Gravity::loss, name + " is missing", fmt::format("on node {}", rank),
                      had.tested ? had.tested->test_name() : kInventory, had.tested};
      if (const auto found = own.find(key); found != own.end()) {
        const std::optional<double> amount = found->second->fact.amount;
        if (!amount || had.amounts.empty()) continue;
        const double before = boost::math::statistics::median(had.amounts);
        if (*amount >= kLeastShareKept * before) continue;
        symptom.name = name + " is lower";
        symptom.example = fmt::format("{:.10g} on node {}, against {:.10g}", *amount, rank, before);
      }
      boot.symptoms.push_back(std::move(symptom));
    }
  }
}

/// A sweep leaves out the sizes that would take too long, and a driver may lose a sensor.
void add_lost_figures(std::vector<BootEvidence>& boots) {
  std::map<std::string, std::map<FigureKey, const Figure*>> usual;
  for (const BootEvidence& boot : boots) {
    for (const CaseEvidence& each : boot.cases) {
      auto& of_case = usual[each.tested.name()];
      for (const Figure& figure : each.figures) {
        if (boot.side == kBaselineSide && !figure.second) of_case[key_of(figure)] = &figure;
      }
    }
  }
  for (BootEvidence& boot : boots) {
    for (const CaseEvidence& each : boot.cases) {
      if (!could_show(boot, each.tested)) continue;
      auto missing = usual.at(each.tested.name());
      for (const Figure& figure : each.figures) missing.erase(key_of(figure));
      for (const auto& [key, figure] : missing) {
        boot.symptoms.push_back({Gravity::loss,
                                 figure_title(each.tested, *figure) + " cannot be measured", "",
                                 each.tested.test_name(), each.tested, false});
      }
    }
  }
}

void add_crash_records(std::vector<BootEvidence>& boots) {
  for (std::size_t i = 1; i < boots.size(); ++i) {
    BootEvidence& before = boots[i - 1];
    if (before.facts.empty() || !before.is_over) continue;
    const auto old = facts_of(before, FactKind::crash_record);
    for (const auto& [key, each] : facts_of(boots[i], FactKind::crash_record)) {
      if (old.contains(key)) continue;
      before.symptoms.push_back({Gravity::failure, "the kernel leaves a crash record",
                                 fmt::format("{} on node {}", key.second, key.first)});
    }
  }
}

}  // namespace

void add_losses(std::vector<BootEvidence>& boots) {
  add_lost_facts(boots);
  add_lost_figures(boots);
  add_crash_records(boots);
}

std::vector<std::string> list_changes(const std::vector<BootEvidence>& boots) {
  std::map<FactKey, BySide<std::set<std::string>>> texts;
  BySide<bool> was_seen{};
  for (const BootEvidence& boot : boots) {
    was_seen[boot.side] |= !boot.facts.empty();
    for (const auto& [key, each] : facts_of(boot, FactKind::noted))
      texts[key][boot.side].insert(each->fact.text);
  }
  if (was_seen != BySide<bool>{true, true}) return {};
  std::vector<std::string> changes;
  for (const auto& [key, sides] : texts) {
    const auto& [before, after] = sides;
    if (std::ranges::find_first_of(before, after) != before.end()) continue;
    if (before.empty() || after.empty()) {
      add_once(changes, key.second + (after.empty() ? " is gone" : " is new"));
    } else {
      add_once(changes,
               fmt::format("{} is {}, and was {}", key.second, *after.begin(), *before.begin()));
    }
  }
  return changes;
}

}  // namespace krepro
