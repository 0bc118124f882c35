// What counts as evidence: which boots were the cell asked for, and which trials mean what they
// say.
#pragma once

#include "matrix/journal/steps.hpp"

namespace krepro {

/// How `boot` differs from what was asked for. If it does, none of its trials count.
std::optional<std::string> find_mismatch(const BootTarget& asked, const BootResult& boot);

/// True if two boots ran the same kernel, arguments and driver.
bool same_system(const BootResult& first, const BootResult& second);

/// `trial`, turned into an error if the node's state means that it shows nothing.
Trial weigh_trial(Trial trial, const TestSpec& test, const Observed& node);

/// `trial`, as all its ranks took it, turned into an error if it passed without the figure that the
/// user's test is to print.
Trial weigh_missing_figure(Trial trial, const TestSpec& test);

/// `trial`, turned into an error if it is an NCCL failure that broken links would give as well.
Trial weigh_against_broken_fabric(Trial trial);

}  // namespace krepro
