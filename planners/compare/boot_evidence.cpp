#include "planners/compare/boot_evidence.hpp"

#include <fmt/format.h>

#include <boost/math/statistics/univariate_statistics.hpp>

#include "diagnosis/findings/kernel_failure.hpp"
#include "diagnosis/logs/log_reader.hpp"
#include "matrix/verdicts/evidence.hpp"
#include "matrix/verdicts/verdict.hpp"
#include "planners/compare/log_kinds.hpp"

namespace krepro {
namespace {

std::vector<Figure> figures_of(const Tally& tally) {
  std::vector<Figure> all = tally.figures;
  for (const Measurement& each : tally.measurements)
    all.push_back({tally.kind.checks_links ? "bandwidth" : "", each.unit, each.better, each.value});
  std::vector<Figure> figures = median_figures(all);
  // Where both sides fail in every boot, one may still fail far more often.
  if (tally.ran() >= 10) {
    const double share = static_cast<double>(tally.failed) / static_cast<double>(tally.ran());
    figures.push_back({kFailedTrials, "%", Better::lower, 100 * share, {}, {}, 10});
  }
  return figures;
}

class BootReader {
 public:
  BootReader(const Plan& plan, const CellSpec& cell, const Visit& visit,
             std::vector<std::size_t> own_tests)
      : plan_(plan),
        tests_(plan.tests()),
        own_tests_(std::move(own_tests)),
        visit_(visit),
        cell_(gather_evidence(plan, cell, {&visit})),
        boot_{.is_over = visit.finished(tests_.size()) || visit.ended_by_restart} {}

  BootEvidence read() {
    const std::optional<NodeFault> fault = visit_.fault();
    if (cell_.kernel_failure) {
      const bool died = fault && fault->blames_kernel();
      boot_.symptoms.push_back({died ? Gravity::death : Gravity::failure,
                                died ? "the node dies" : "the kernel reports a fault",
                                *cell_.kernel_failure, probe_at_fault(died)});
    } else if (cell_.doubt) {
      boot_.spoiled = *cell_.doubt;
    }
    // Guests start alike, so only its kernel can keep one side's from getting ready.
    if (visit_.boot && visit_.boot->fault && !boot_.spoiled.empty() && plan_.backend().has_guests) {
      boot_.symptoms.push_back(
          {Gravity::loss, "the guest cannot be tested", std::exchange(boot_.spoiled, "")});
    }
    if (!cell_.boot || find_mismatch(cell_.asked, *cell_.boot)) return std::move(boot_);
    boot_.doubt = cell_.unread_log.value_or("");
    read_inventory(*cell_.boot);
    for (std::size_t i = 0; i < visit_.tests.size(); ++i) read_test(i);
    return std::move(boot_);
  }

 private:
  const TestSpec& test_at(std::size_t place) const { return tests_.at(visit_.test_at(place)); }

  std::string probe_at_fault(bool died) const {
    for (std::size_t place = 0; place < visit_.tests.size(); ++place) {
      const auto is_at_fault = [&](const TestResult& node) {
        return died ? node.fault.has_value()
                    : std::ranges::any_of(diagnose_log(node.kernel_log()), is_kernel_failure);
      };
      if (std::ranges::any_of(visit_.tests[place].nodes, is_at_fault)) return test_at(place).name();
    }
    return kInventory;
  }

  void read_inventory(const BootResult& result) {
    for (std::size_t rank = 0; rank < result.inventories.size(); ++rank) {
      for (const Fact& fact : result.inventories[rank].facts) {
        boot_.facts.push_back({rank, fact});
        if (fact.kind == FactKind::trouble)
          boot_.symptoms.push_back(
              {.gravity = Gravity::warning, .name = fact.name, .is_grave = false});
      }
      read_log(result.inventories[rank].warnings, rank, kInventory);
    }
  }

  void read_log(const LogLines& lines, std::size_t rank, const std::string& probe) {
    const std::string release =
        cell_.boot.value().nodes.at(rank).identity.release.value.value_or("");
    for (const LogKind& kind : kinds_of(lines, release)) {
      boot_.symptoms.push_back({kind.is_splat ? Gravity::failure : Gravity::warning,
                                kLogged + kind.pattern,
                                kind.example,
                                probe,
                                {},
                                kind.is_splat});
    }
  }

  void read_test(std::size_t place) {
    const TestSpec& test = test_at(place);
    const std::vector<TestResult>& nodes = visit_.tests[place].nodes;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank)
      read_log(nodes[rank].kernel_log(), rank, test.name());
    const auto slot = std::ranges::find(own_tests_, visit_.test_at(place)) - own_tests_.begin();
    for (const Tally& tally : cell_.tallies) {
      if (std::ranges::count(test.cases, tally.tested) > 0)
        read_case(tally, static_cast<std::size_t>(slot));
    }
  }

  void read_case(const Tally& tally, std::size_t slot) {
    if (tally.ran() + tally.errors + tally.unsupported == 0) return;
    const Case& tested = tally.tested;
    const bool is_needed = tally.errors > 0 && (tally.role != Role::explains || tally.passed > 0);
    const CaseEvidence& evidence = boot_.cases.emplace_back(
        CaseEvidence{tested, slot, tally.passed, tally.failed, tally.why_not_run, is_needed,
                     figures_of(tally), tally.kind.uses_nccl});
    for (const auto& [rank, fact] : tally.facts) boot_.facts.push_back({rank, fact, tested});
    if (const auto& trial = tally.first_failure) {
      boot_.symptoms.push_back(
          {Gravity::failure, case_title(tested) + " fails",
           describe_failure(*trial) + (trial->detail.empty() ? "" : " (" + trial->detail + ')'),
           tested.test_name(), tested});
    } else if (!evidence.ran()) {
      // A busy machine can spoil a trial now and then, but it does not lose a GPU.
      boot_.symptoms.push_back({Gravity::loss, case_title(tested) + " cannot run",
                                tally.why_not_run, tested.test_name(), tested, tally.errors == 0});
    }
  }

  const Plan& plan_;
  std::vector<TestSpec> tests_;
  std::vector<std::size_t> own_tests_;
  const Visit& visit_;
  CellEvidence cell_;
  BootEvidence boot_;
};

}  // namespace

std::vector<Figure> median_figures(const std::vector<Figure>& all) {
  std::vector<Figure> figures;
  std::vector<std::vector<double>> values;
  std::map<FigureKey, std::size_t> places;
  for (const Figure& each : all) {
    const auto [place, is_new] = places.try_emplace(key_of(each), figures.size());
    if (is_new) figures.push_back(each), values.emplace_back();
    values[place->second].push_back(each.value);
  }
  for (std::size_t i = 0; i < figures.size(); ++i)
    figures[i].value = boost::math::statistics::median(values[i]);
  return figures;
}

std::string case_title(const Case& tested) {
  if (tested.is_reg_mr()) return "reg-mr " + tested.name();
  if (tested.pressure != PressureKind::none) return tested.name();
  return tested.is_own() ? tested.variant : tested.batch_name();
}

std::string figure_title(const Case& tested, const Figure& figure) {
  std::string title = case_title(tested) + (figure.name.empty() ? "" : ": " + figure.name);
  if (!figure.bytes) return title;
  const std::string size = exact_size(*figure.bytes);
  return title + " at " + size + (size.find_first_of("KMG") == std::string::npos ? " bytes" : "");
}

std::vector<std::size_t> tests_of(Side side, const Plan& plan, const Comparison& asked) {
  const std::vector<TestSpec> all = plan.tests();
  const CellSpec cell = asked.cell_of(side, plan);
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (cell.includes(all[i]) && all[i].pressure <= asked.most_pressure) own.push_back(i);
  }
  std::ranges::stable_sort(
      own, {}, [&](std::size_t i) { return std::pair(!all[i].kind.is_probe, all[i].pressure); });
  return own;
}

BootEvidence read_boot(const Plan& plan, const CellSpec& cell, const Visit& visit) {
  return BootReader(plan, cell, visit, visit.step.tests.value()).read();
}

std::vector<BootEvidence> gather_boots(const Plan& plan, const Comparison& asked,
                                       const History& history) {
  std::vector<BootEvidence> boots;
  BySide<const BootResult*> first{};
  for (const Visit& visit : history.visits()) {
    if (!visit.step.tests) continue;
    const Side side =
        visit.step.cell == asked.targets[kBaselineSide] ? kBaselineSide : kCandidateSide;
    BootEvidence& boot = boots.emplace_back(
        BootReader(plan, asked.cell_of(side, plan), visit, tests_of(side, plan, asked)).read());
    boot.side = side;
    if (!visit.boot || visit.boot->fault || !boot.spoiled.empty()) continue;
    if (first[side] == nullptr) first[side] = &*visit.boot;
    if (!same_system(*first[side], *visit.boot))
      boot.doubt =
          "the kernel, its arguments or the driver changed during the run; start a new one";
  }
  return boots;
}

}  // namespace krepro
