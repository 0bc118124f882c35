// Each boot of a comparison, reduced to what can be counted and measured.
#pragma once

#include <set>

#include "matrix/journal/history.hpp"
#include "planners/compare/comparison.hpp"

namespace krepro {

/// Gravest first: the node died, something failed, is missing, or is logged, or a figure is worse.
BOOST_DEFINE_ENUM_CLASS(Gravity, death, failure, loss, warning, figure)

/// Stands for the probe of a symptom that shows before any test.
constexpr const char* kInventory = "inventory";

constexpr const char* kLogged = "the kernel logs: ";       ///< starts the name of such a symptom
constexpr const char* kFailedTrials = "trials that fail";  ///< a figure of any case with many

/// Tells a case's figures apart.
using FigureKey = std::tuple<std::string, std::optional<std::uint64_t>, std::optional<double>>;
inline FigureKey key_of(const Figure& figure) { return {figure.name, figure.bytes, figure.second}; }

/// Each once, with its median over trials and nodes.
std::vector<Figure> median_figures(const std::vector<Figure>& all);

/// "ledger shared", and "sweep: write latency on rxe0 at 4K".
std::string case_title(const Case& tested);
std::string figure_title(const Case& tested, const Figure& figure);

/// Something that went wrong in a boot.
struct Symptom {
  Gravity gravity = Gravity::failure;
  std::string name{};     ///< alike in every boot that shows it
  std::string example{};  ///< in the words of this one
  std::string probe = kInventory;
  std::optional<Case> tested{};  ///< if only a boot that ran this case can show it
  bool is_grave = true;          ///< a healthy system never shows it
};

struct CaseEvidence {
  Case tested;
  std::size_t test = 0;  ///< its place among either side's tests
  std::size_t passed = 0, failed = 0;
  std::string why_not_run{};
  bool is_needed = false;         ///< it could not run, and that is a fault of the set-up
  std::vector<Figure> figures{};  ///< each once
  bool uses_nccl = false;

  bool ran() const { return failed > 0 || (passed > 0 && !is_needed); }
};

struct NodeFact {
  std::size_t rank = 0;
  Fact fact;
  std::optional<Case> tested{};  ///< that reported it
};
BOOST_DESCRIBE_STRUCT(NodeFact, (), (rank, fact, tested))

struct BootEvidence {
  Side side = kBaselineSide;
  bool is_over = true;    ///< and was not cut short with its controller
  std::string spoiled{};  ///< why it shows nothing of its side
  std::string doubt{};    ///< why it may hide a failure
  std::vector<Symptom> symptoms{};
  std::vector<CaseEvidence> cases{};
  std::vector<NodeFact> facts{};

  const CaseEvidence* find(const Case& tested) const {
    const auto found = std::ranges::find(cases, tested, &CaseEvidence::tested);
    return found != cases.end() ? &*found : nullptr;
  }
};

/// Indices into Plan::tests(), in the order that they run. The two sides' lists match.
std::vector<std::size_t> tests_of(Side side, const Plan& plan, const Comparison& asked);

/// Of a visit that lists its tests.
BootEvidence read_boot(const Plan& plan, const CellSpec& cell, const Visit& visit);

/// Of the comparison's own visits, in order.
std::vector<BootEvidence> gather_boots(const Plan& plan, const Comparison& asked,
                                       const History& history);

}  // namespace krepro
