#include "nightly/schedule.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "nightly/window.hpp"

namespace krepro {

std::vector<PlannedKernel> planned_control(const Config& config, const Settings& settings) {
  if (!settings.plan.backend().has_fleet || settings.verify.control.empty()) return {};
  return {settings.plan.backend().plan_kernel(settings.verify.control, config.file.parent_path())};
}

Schedule schedule_for(const Config& config, const Settings& settings) {
  Schedule schedule{fs::absolute(config.file), settings.nightly, nccl_variables()};
  for (const auto& kernels : {settings.plan.kernels, planned_control(config, settings)}) {
    for (const PlannedKernel& kernel : kernels)
      std::ranges::copy(kernel.deb_sha256s, std::back_inserter(schedule.deb_sha256s));
  }
  if (const char* index = std::getenv("PIP_INDEX_URL"))
    schedule.environment["PIP_INDEX_URL"] = index;
  const std::chrono::seconds reserved = time_to_come_home(settings.plan);
  if (length_of(schedule.settings.window) <= reserved)
    throw Error(fmt::format("the window leaves no time, since its last {} s are for coming home",
                            reserved.count()),
                "Make it longer");
  return schedule;
}

}  // namespace krepro
