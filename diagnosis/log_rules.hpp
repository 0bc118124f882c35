#pragma once

#include "collectors/kernel_log.hpp"
#include "diagnosis/finding.hpp"

namespace krepro {

/// What one line of the kernel log shows, if anything.
std::optional<Finding> diagnose_line(std::string_view line);

Findings diagnose_log(const LogLines& lines);

}  // namespace krepro
