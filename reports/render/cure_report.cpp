#include "reports/render/cure_report.hpp"

namespace krepro {

std::string cure_name(const RunPlan& plan, const std::string& own_release) {
  const std::string& edit = plan.cmdlines.front();
  return (plan.kernels.empty() ? own_release : plan.kernels.front().release) +
         (edit.empty() ? "" : " with " + edit);
}

Headline cure_headline(const RunResult& run) {
  const CureState& state = run.cure.value();
  const std::string name = cure_name(run.header.plan, kernel_name(run, run.cells.front()));
  if (state.verdict == Verdict::pass)
    return {"CURED", name + " passed its tests, and is now the default and held on every node."};
  std::string reason = state.reason;
  if (reason.ends_with('.')) reason.pop_back();
  return {state.verdict == Verdict::fail ? "FAIL" : "INCONCLUSIVE",
          name + " was not made the default: " + reason + '.'};
}

}  // namespace krepro
