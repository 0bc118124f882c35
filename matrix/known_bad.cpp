#include "matrix/known_bad.hpp"

#include "collectors/packages/package_names.hpp"
#include "matrix/kernel_builds.hpp"

namespace krepro {

std::vector<std::string> known_bad_releases(const std::string& candidate) {
  std::vector<std::string> releases = {"7.0.0-1019-nvidia", "7.0.0-31-generic", "7.0.0-30-generic"};
  std::erase_if(releases,
                [&](const std::string& each) { return flavour_of(each) != flavour_of(candidate); });
  return releases;
}

std::optional<std::string> known_bad_guest_kernel() {
  const Finished found =
      run_command({{kernel_builder(), "--cached", "kho-on"}}, std::chrono::minutes(5));
  return found.succeeded() ? std::optional(last_line(found.output)) : std::nullopt;
}

std::vector<Survey> survey_with_best_control(Plan& plan, const ListKernels& list_kernels,
                                             const SurveyNodes& survey_nodes) {
  if (!plan.verification || !plan.verification->control_is_forced) return survey_nodes(plan);
  const auto can_boot_control = [](const Survey& survey) {
    return survey.hazards.empty() && survey.prospects.at(kControl).missing.empty() &&
           survey.prospects.at(kControl).hazards.empty();
  };
  for (const std::string& release : known_bad_releases(plan.kernels.front().release)) {
    if (std::ranges::count(list_kernels(release), release) == 0) continue;
    Plan better = plan;
    take_as_control(better, release);
    std::vector<Survey> surveys = survey_nodes(better);
    if (!std::ranges::all_of(surveys, can_boot_control)) continue;
    plan = std::move(better);
    return surveys;
  }
  return survey_nodes(plan);
}

void take_as_control(Plan& plan, const std::string& release) {
  Verification& asked = plan.verification.value();
  // The nodes' own driver, since a superseded kernel gets no module for a newer one.
  asked.control = {release, asked.bare.cmdline};
  asked.control_is_forced = false;
  if (release != plan.kernels.front().name)
    plan.kernels.push_back({.name = release, .release = release});
}

}  // namespace krepro
