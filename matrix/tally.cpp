#include "matrix/tally.hpp"

#include <boost/math/distributions/binomial.hpp>

namespace krepro {
namespace {

constexpr double kAlpha = 0.05;
/// Without promotion to long double, which arm64 only emulates.
using Binomial = boost::math::binomial_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

}  // namespace

Role role_of(BufferKind buffer, bool has_gpu) {
  if (buffer == BufferKind::plain) return Role::control;
  return needs_cuda(buffer) == has_gpu ? Role::deciding : Role::explains;
}

void Tally::add(const Trial& trial) {
  if (trial.outcome == Outcome::pass) {
    ++passed;
  } else if (is_failure(trial.outcome)) {
    if (failed++ == 0) first_failure = trial;
  } else if (trial.outcome == Outcome::error) {
    if (errors++ == 0) why_not_run = trial.detail;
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
