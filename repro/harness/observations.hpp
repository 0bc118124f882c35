// What a probe saw, beside its outcome. krepro compare sets these against another kernel's.
#pragma once

#include <optional>
#include <string>

namespace repro {

enum class Better { higher, lower };

struct Figure {
  std::string name, unit;
  Better better = Better::higher;
  double value = 0;
  std::optional<std::size_t> bytes{};  ///< its place on a sweep
  std::optional<double> second{};      ///< its place in a soak, where it is only drawn
  double least_change = 0;  ///< in its unit, for one that may be zero and so has no ratio

  static void members(auto& self, auto& visit) {
    visit(self.name, self.unit, self.better, self.value, self.bytes, self.second,
          self.least_change);
  }
};

/// Something that the machine has. To lose it, or to have less of it, is a regression.
struct Fact {
  std::string name;
  std::optional<double> amount{};

  static void members(auto& self, auto& visit) { visit(self.name, self.amount); }
};

}  // namespace repro
