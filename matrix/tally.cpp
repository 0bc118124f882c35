#include "matrix/tally.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>

namespace krepro {
namespace {

constexpr double kAlpha = 0.05;
/// Without promotion to long double, which arm64 only emulates.
using Binomial = boost::math::binomial_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

}  // namespace

Role role_of(const Case& tested, bool has_gpu) {
  if (tested.test == TestKind::custom) return Role::deciding;
  if (runs_nccl(tested.test)) return has_gpu ? Role::deciding : Role::explains;
  if (tested.test == TestKind::fabric || tested.buffer == BufferKind::plain) return Role::control;
  return needs_cuda(tested.buffer) == has_gpu ? Role::deciding : Role::explains;
}

std::optional<double> Tally::median() const {
  if (measured.empty()) return std::nullopt;
  std::vector<double> values = measured;
  return boost::math::statistics::median(values);
}

void Tally::add(const Trial& trial) {
  if (trial.nccl && (!nccl || !trial.nccl->transport.empty())) nccl = trial.nccl;
  if (trial.outcome == Outcome::pass) {
    ++passed;
    if (trial.measured) measured.push_back(*trial.measured);
  } else if (is_failure(trial.outcome)) {
    if (failed++ == 0) first_failure = trial;
  } else if (trial.outcome == Outcome::error) {
    // By its rank, unless every node would have said the same.
    const bool is_one_ranks =
        trial.cause_rank && !trial.other_ranks.empty() && trial.stage != "wiring";
    if (errors++ == 0)
      why_not_run = (is_one_ranks ? "on rank " + std::to_string(*trial.cause_rank) + ", " : "") +
                    trial.detail;
  } else if (unsupported++ == 0 && errors == 0) {
    why_not_run = trial.detail;
  }
}

double failure_rate_at_most(std::size_t failed, std::size_t ran) {
  return Binomial::find_upper_bound_on_p(static_cast<double>(ran), static_cast<double>(failed),
                                         kAlpha);
}

double failure_rate_at_least(std::size_t failed, std::size_t ran) {
  return Binomial::find_lower_bound_on_p(static_cast<double>(ran), static_cast<double>(failed),
                                         kAlpha);
}

}  // namespace krepro
