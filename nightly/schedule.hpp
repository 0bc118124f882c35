// From a matrix file to what each night is to do.
#pragma once

#include "matrix/config/config.hpp"
#include "nightly/night.hpp"

namespace krepro {

/// The control, if the file names one for real machines.
std::vector<PlannedKernel> planned_control(const Config& config, const Settings& settings);

/// It fixes the hashes of the file's .debs. Throws Error if the window leaves no time.
Schedule schedule_for(const Config& config, const Settings& settings);

}  // namespace krepro
