#include "diagnosis/regressions/regression.hpp"

#include "collectors/boot/cmdline.hpp"

namespace krepro {

// A row is the function that its file defines.
#define KREPRO_KNOWN_REGRESSIONS(ROW) ROW(kho_regression)

#define KREPRO_DECLARE(function) Regression function();
KREPRO_KNOWN_REGRESSIONS(KREPRO_DECLARE)

const std::vector<Regression>& known_regressions() {
#define KREPRO_CALL(function) function(),
  static const std::vector<Regression> rows = {KREPRO_KNOWN_REGRESSIONS(KREPRO_CALL)};
  return rows;
}

Exposures observe_regressions(const NodeState& node) {
  Exposures exposures;
  for (const Regression& each : known_regressions()) exposures[each.id] = each.observe(node);
  return exposures;
}

Exposure exposure_to(const Regression& regression, const Exposures& exposures) {
  return exposures.contains(regression.id) ? exposures.at(regression.id) : Exposure();
}

std::string arguments_to_force_on() {
  std::string words;
  for (const Regression& each : known_regressions())
    words += each.force_on.empty() ? "" : ' ' + each.force_on;
  return std::string(trim(words));
}

std::string edit_to_unmitigate() {
  std::string words;
  for (const Regression& each : known_regressions()) {
    for (const KernelArgument& argument : parse_cmdline(each.mitigation))
      words += " -" + argument.name;
  }
  return std::string(trim(words));
}

}  // namespace krepro
