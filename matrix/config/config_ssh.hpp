// The keys of a matrix file that are about real machines. Mistakes throw Error.
#pragma once

#include "matrix/config/toml_table.hpp"
#include "matrix/plan/plan.hpp"

namespace krepro {

/// `settings` must have its nodes by the time that these are read.
TomlValue::Readers ssh_keys(SshSettings& settings, const fs::path& base);

void check_node_name(const std::string& name);

std::string plan_driver(const std::string& version);

}  // namespace krepro
