// What each kind of finding means, whether a log showed it or a node did.
#pragma once

#include "diagnosis/finding.hpp"

namespace krepro {

/// That a finding is the root cause of what went wrong.
BOOST_DEFINE_ENUM_CLASS(Certainty, certain, likely, possible, undecided)

/// How near to the root it tends to be. A `state` is no failure itself, but can explain one.
enum class Depth { root, call, state, symptom };

struct Kind {
  FindingId id;
  Severity severity;
  Depth depth;
  Certainty certainty;
  const char* summary;
  const char* remedy;
  const char* check = "";             ///< what would settle it
  std::vector<FindingId> explains{};  ///< besides symptoms, which any fault may
};

const Kind& kind_of(FindingId id);

/// With its usual severity, unless another is given.
Finding make_finding(FindingId id, std::string evidence, std::optional<Severity> severity = {});

}  // namespace krepro
