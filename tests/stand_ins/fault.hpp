// What a test wants to go wrong: $STAND_IN_FAULT, on every rank or on $STAND_IN_FAULT_RANK.
#pragma once

#include <cstdlib>
#include <string>

namespace stand_in {

inline std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

inline bool has_fault(const std::string& name, int rank = -1) {
  const std::string ours = std::to_string(rank);
  return variable("STAND_IN_FAULT") == name && variable("STAND_IN_FAULT_RANK", ours) == ours;
}

}  // namespace stand_in
