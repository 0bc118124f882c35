// The keys of a matrix file that are about real machines. Mistakes throw Error.
#pragma once

#include "matrix/plan.hpp"
#include "matrix/toml_table.hpp"

namespace krepro {

/// `settings` must have its nodes by the time that these are read.
TomlValue::Readers ssh_keys(SshSettings& settings, const fs::path& base);

void check_node_name(const std::string& name);

/// A release, or a .deb relative to `base`, with its modules' packages beside it.
PlannedKernel plan_node_kernel(const std::string& name, const fs::path& base);

std::string plan_driver(const std::string& version);

/// Refuses an edit that GRUB would garble, or that would keep a failed trial from coming home.
void check_node_cmdline(const std::string& text);

}  // namespace krepro
