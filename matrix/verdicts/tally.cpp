#include "matrix/verdicts/tally.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>

namespace krepro {
namespace {

constexpr double kAlpha = 0.05;
/// Without promotion to long double, which arm64 only emulates.
using Binomial = boost::math::binomial_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

void add_observations(Tally& tally, const Trial& trial, std::size_t rank) {
  std::ranges::copy(trial.figures, std::back_inserter(tally.figures));
  for (const Fact& fact : trial.facts) tally.facts.emplace_back(rank, fact);
}

}  // namespace

Role role_of(const TestKind& kind, const Case& tested, bool has_gpu) {
  if (kind.role == TestRole::control) return Role::control;
  if (kind.role == TestRole::deciding)
    return !kind.uses_nccl || has_gpu ? Role::deciding : Role::explains;
  if (tested.buffer == BufferKind::plain) return Role::control;
  return needs_cuda(tested.buffer) == has_gpu ? Role::deciding : Role::explains;
}

std::optional<double> Tally::median() const {
  std::vector<double> values = by_boot();
  if (values.empty()) return std::nullopt;
  return boost::math::statistics::median(values);
}

std::size_t Tally::ran_where_it_failed() const {
  std::size_t count = ran();
  for (const auto& [rank, counts] : by_rank) count -= counts.failed == 0 ? counts.passed : 0;
  return count;
}

void Tally::add(const Trial& trial, std::optional<std::size_t> rank, const BootStep& boot) {
  if (trial.nccl && (!nccl || !trial.nccl->transport.empty())) nccl = trial.nccl;
  if (trial.outcome == Outcome::pass) {
    ++passed;
    if (rank) ++by_rank[*rank].passed;
    add_observations(*this, trial, rank.value_or(0));
    if (trial.measured)
      measurements.push_back({tested.test_name(), tested.name(), kind.unit, kind.better,
                              *trial.measured, boot.visit, boot.lane});
  } else if (is_failure(trial.outcome)) {
    if (rank) ++by_rank[*rank].failed;
    if (failed++ > 0) return;
    first_failure = trial;
    first_failure_rank = rank ? rank : trial.cause_rank;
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
