// How one way of booting a candidate has fared, beside the control.
#pragma once

#include "matrix/verdicts/verdict.hpp"
#include "planners/verify/verifier.hpp"

namespace krepro {

using Visits = std::vector<const Visit*>;

struct CandidateResult {
  std::vector<CellResult> cells;         ///< one for each NCCL
  std::size_t boots = 0;                 ///< that ran every test
  std::optional<std::string> unsafe{};   ///< it did not boot, died, or logged an Oops or an Xid
  std::optional<std::string> failure{};  ///< of a test, or of its speed
  std::optional<std::string> doubt{};
};

std::vector<CellResult> judge_part(const Plan& plan, VerifyPart part, const Visits& visits);

CandidateResult weigh_candidate(const Plan& plan, VerifyPart part, const Visits& visits,
                                const std::vector<CellResult>& control);

/// Notes a loss against `reference` as a failure, and one that may be noise as a doubt. False if
/// there were no figures to compare.
bool compare_speed(CandidateResult& result, const std::vector<CellResult>& reference,
                   const std::string& name);

BootTally count_trials(const std::vector<CellResult>& cells, const std::vector<Case>& cases);

}  // namespace krepro
