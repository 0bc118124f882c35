#include "planners/requests/known_bad.hpp"

#include "collectors/packages/package_names.hpp"
#include "planners/bisect/kernel_builds.hpp"

namespace krepro {

std::vector<std::string> known_bad_releases(const std::string& candidate) {
  std::vector<std::string> releases;
  for (const Regression& each : known_regressions())
    std::ranges::copy(each.bad_releases, std::back_inserter(releases));
  std::erase_if(releases,
                [&](const std::string& each) { return flavour_of(each) != flavour_of(candidate); });
  return releases;
}

std::optional<std::string> known_bad_guest_kernel() {
  for (const Regression& each : known_regressions()) {
    if (each.bad_lab_kernel.empty()) continue;
    const Finished found =
        run_command({{kernel_builder(), "--cached", each.bad_lab_kernel}}, std::chrono::minutes(5));
    if (found.succeeded()) return last_line(found.output);
  }
  return std::nullopt;
}

std::vector<Survey> survey_with_best_control(RunPlan& plan, const ListKernels& list_kernels,
                                             const SurveyNodes& survey_nodes) {
  if (!plan.verification() || !plan.verification()->control_is_forced) return survey_nodes(plan);
  const auto can_boot_control = [](const Survey& survey) {
    return survey.blockers.empty() && survey.install_plans.at(kControl).missing.empty() &&
           survey.install_plans.at(kControl).blockers.empty();
  };
  for (const std::string& release : known_bad_releases(plan.kernels.front().release)) {
    if (std::ranges::count(list_kernels(release), release) == 0) continue;
    RunPlan better = plan;
    take_as_control(better, release);
    std::vector<Survey> surveys = survey_nodes(better);
    if (!std::ranges::all_of(surveys, can_boot_control)) continue;
    plan = std::move(better);
    return surveys;
  }
  return survey_nodes(plan);
}

void take_as_control(RunPlan& plan, const std::string& release) {
  Verification& asked = std::get<Verification>(plan.goal);
  // The nodes' own driver, since a superseded kernel gets no module for a newer one.
  plan.listed_targets.at(kControl) = {release, plan.listed_targets.at(kUnmitigated).cmdline};
  asked.control_is_forced = false;
  if (release != plan.kernels.front().name)
    plan.kernels.push_back({.name = release, .release = release});
}

}  // namespace krepro
