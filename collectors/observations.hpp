// What is seen of a node beside a test's outcome. It is journalled as it is, and judged only
// against another kernel's.
#pragma once

#include <boost/describe/class.hpp>

#include "base/names.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Better, higher, lower)

struct Figure {
  std::string name{}, unit{};
  Better better = Better::higher;
  double value = 0;
  std::optional<std::uint64_t> bytes{};  ///< its place on a sweep
  std::optional<double> second{};        ///< its place in a soak, where it is only drawn
  double least_change = 0;  ///< in its unit, for one that may be zero and so has no ratio
};
BOOST_DESCRIBE_STRUCT(Figure, (), (name, unit, better, value, bytes, second, least_change))

/// To lose a `needed` fact, or some of its amount, is a regression, as it is to gain `trouble`. A
/// `crash_record` is trouble of the boot before. What is `noted` may change.
BOOST_DEFINE_ENUM_CLASS(FactKind, needed, noted, trouble, crash_record)

struct Fact {
  std::string name{};
  std::optional<double> amount{};
  FactKind kind = FactKind::needed;
  std::string text{};  ///< of one that is noted
};
BOOST_DESCRIBE_STRUCT(Fact, (), (name, amount, kind, text))

using Facts = std::vector<Fact>;

}  // namespace krepro
