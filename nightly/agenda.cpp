#include "nightly/agenda.hpp"

#include "base/debian_version.hpp"
#include "base/error.hpp"
#include "nodes/cluster/nccl_wheel.hpp"
#include "nodes/ssh/releases.hpp"
#include "planners/requests/verify_config.hpp"

namespace krepro {
namespace {

using Versions = std::vector<std::string>;

constexpr std::size_t kMaxInconclusiveNights = 3;

bool uses_nccl(const Plan& plan) { return plan.has_nccl_test() || plan.varies_nccl(); }

/// Newest first.
Versions newer_than(const std::string& own, Versions versions) {
  std::erase_if(versions, [&](const std::string& each) { return !is_older_version(own, each); });
  std::sort(versions.rbegin(), versions.rend(), is_older_version);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  return versions;
}

std::vector<BootTarget> unbootable_in(const Nights& nights) {
  std::vector<BootTarget> targets;
  for (const Night& night : nights) {
    for (const NightJob& job : night.jobs)
      std::ranges::copy(job.barred(), std::back_inserter(targets));
  }
  return targets;
}

bool is_settled(const NightJob& wanted, const Nights& nights) {
  const auto newest = [](const NightJob& job) { return job.drivers.empty() ? "" : job.drivers[0]; };
  std::size_t tries = 0;
  for (const Night& night : nights) {
    for (const NightJob& job : night.jobs) {
      if (job.kind != wanted.kind || job.version != wanted.version || !job.retry.empty()) continue;
      const bool did_not_boot =
          job.kind == JobKind::kernel
              ? std::ranges::count(job.unbootable, job.version, &BootTarget::kernel) > 0
              : !job.unbootable.empty();
      // With no verdict it stays on the agenda, so that each night says that it is untested.
      if (did_not_boot) return std::ranges::any_of(job.results, is_bad, &NightResult::grade);
      if (job.results.empty() || job.results[0].grade == Grade::skipped ||
          newest(job) != newest(wanted))
        continue;
      if (std::ranges::count(job.results, Grade::inconclusive, &NightResult::grade) == 0)
        return true;
      ++tries;
    }
  }
  return tries >= kMaxInconclusiveNights;
}

/// A kernel that did not boot as a candidate is out in every form, and a cell of the matrix only as
/// that cell, since its arguments may be why.
bool has_failed_to_boot(const BootTarget& target, const Nights& nights) {
  return std::ranges::count(unbootable_in(nights), target) > 0 ||
         std::ranges::any_of(nights, [&](const Night& night) {
           return std::ranges::any_of(night.jobs, [&](const NightJob& job) {
             return job.kind == JobKind::kernel && job.version == target.kernel &&
                    std::ranges::count(job.barred(), target.kernel, &BootTarget::kernel) > 0;
           });
         });
}

/// Of those that it names by version; empty if there is none.
std::string newest_nccl(const Plan& plan) {
  std::string newest;
  for (const std::string& each : plan.nccls) {
    if (is_nccl_version(each)) newest = std::max(newest, each, is_older_version);
  }
  return newest;
}

RunPlan plan_on_home(const NightJob& job, const Config& config) {
  PlanOverrides overrides{.environment = nccl_variables()};
  const Plan matrix = make_plan(config, overrides);
  if (!job.tests_a_release()) return RunPlan{matrix};
  (job.kind == JobKind::driver ? overrides.drivers : overrides.nccls) = {job.version};
  CompareOptions options;
  if (const std::string own = newest_nccl(matrix); !own.empty()) {
    options.baseline_nccl = own;
    if (job.kind == JobKind::driver) overrides.nccls = {own};
  }
  return plan_comparison(config, overrides, options);
}

}  // namespace

Published look_for_releases(const Plan& plan, const std::vector<Host*>& hosts, Versions& notes) {
  const auto attempt = [&](const char* what, const auto& look) {
    try {
      look();
    } catch (const Error& error) {
      notes.push_back(std::string("could not ") + what + ": " + error.what());
    }
  };
  const Host& first = *hosts.front();
  const BootState at = first.look();
  Published published{at.release, at.driver};
  for (const Host* host : hosts)
    attempt("update apt's lists", [&] { host->ask(RefreshRequest{}); });
  attempt("list kernels and drivers", [&] {
    published.kernels = kernels_on(first, at.release);
    published.drivers = drivers_on(first);
  });
  if (uses_nccl(plan))
    attempt("list NCCL's releases",
            [&] { published.nccls = published_nccl_versions(first.facts().architecture); });
  return published;
}

std::vector<NightJob> plan_agenda(const Settings& settings, const Published& published,
                                  const Nights& earlier) {
  // Only within its branch, as apt would upgrade it.
  Versions drivers = newer_than(published.driver, published.drivers);
  std::erase_if(drivers, [&](const std::string& each) {
    return !each.starts_with(published.driver.substr(0, published.driver.find('.')) + '.');
  });
  const std::string own_nccl = newest_nccl(settings.plan);
  Versions nccls = newer_than(own_nccl, published.nccls);
  if (own_nccl.empty() && nccls.size() > 1) nccls.resize(1);

  std::vector<NightJob> jobs;
  for (const std::string& kernel : newer_than(published.release, published.kernels)) {
    if (kernel == settings.verify.control) continue;
    jobs.push_back({JobKind::kernel, kernel, drivers});
    jobs.back().drivers.push_back(published.driver);
  }
  for (const std::string& driver : drivers) jobs.push_back({JobKind::driver, driver});
  for (const std::string& nccl : nccls) jobs.push_back({JobKind::nccl, nccl});
  std::erase_if(jobs, [&](const NightJob& job) { return is_settled(job, earlier); });
  jobs.insert(jobs.begin(), NightJob{});
  return jobs;
}

std::vector<RunPlan> plans_for(const NightJob& job, const Config& config, const Nights& nights) {
  if (job.kind != JobKind::kernel) {
    RunPlan plan = plan_on_home(job, config);
    const std::vector<BootTarget> targets = plan.targets();
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] != BootTarget() && has_failed_to_boot(targets[i], nights))
        plan.skipped.emplace(
            i, "it did not come back on an earlier night; krepro nightly retry allows another try");
    }
    return {plan};
  }
  if (std::ranges::count(unbootable_in(nights), job.version, &BootTarget::kernel) > 0)
    throw Error(
        "it did not come back on an earlier night",
        "To allow another try, run: " + shell_line({"krepro", "nightly", "retry", job.version}));
  std::vector<RunPlan> plans;
  for (const std::string& driver : job.drivers) {
    PlanOverrides overrides{.environment = nccl_variables(), .kernels = {job.version}};
    if (!driver.empty()) overrides.drivers = {driver};
    plans.push_back(plan_verification(config, overrides, {}));
    const BootTarget& control = plans.back().listed_targets.at(kControl);
    if (has_failed_to_boot(control, nights))
      throw Error("the control did not come back on an earlier night",
                  "Name another as 'control', or run: " +
                      shell_line({"krepro", "nightly", "retry", control.kernel}));
  }
  return plans;
}

void withhold(NightJob& job, RunPlan& plan, const std::map<std::size_t, std::string>& reasons) {
  if (reasons.empty()) return;
  const std::vector<BootTarget> targets = plan.targets();
  for (const auto& [target, reason] : reasons) {
    job.withheld.push_back(targets.at(target));
    plan.skipped.insert_or_assign(target, reason);
  }
  if (plan.verification() || plan.comparison() || plan.skipped.size() == targets.size())
    throw Error::relayed(reasons.begin()->second);
}

}  // namespace krepro
