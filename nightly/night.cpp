#include "nightly/night.hpp"

namespace krepro {

std::string NightJob::name() const {
  if (kind == JobKind::matrix) return "the matrix";
  return (kind == JobKind::nccl ? "NCCL" : name_of(kind)) + ' ' + version;
}

Grade Night::grade() const {
  if (state == NightState::skipped) return Grade::skipped;
  bool is_whole = state == NightState::tested && away.empty() && reason.empty();
  bool matrix_ran = false;
  for (const NightJob& job : jobs) {
    for (const NightResult& result : job.results) {
      if (is_bad(result.grade)) return Grade::fail;
      is_whole &= result.grade != Grade::inconclusive;
      matrix_ran |= job.kind == JobKind::matrix && is_good(result.grade);
    }
  }
  return is_whole && matrix_ran ? Grade::pass : Grade::inconclusive;
}

}  // namespace krepro
