// The keys of a matrix file that say what is run, as against what is booted.
#pragma once

#include "matrix/plan.hpp"
#include "matrix/toml_table.hpp"

namespace krepro {

TomlValue::Readers reg_mr_keys(RegMrTest& test);
TomlValue::Readers nccl_keys(NcclTest& test);
TomlValue::Readers fabric_keys(FabricTest& test);
TomlValue::Readers pressure_keys(Plan& plan);

/// The top-level `wrap`, `env` and `test`. The plan must have its nodes by then.
TomlValue::Readers workload_keys(Plan& plan);

/// These throw Error.
TestKind parse_built_in(const std::string& name);
/// A version, "system", a Python on the node's PATH, or a path on the node, relative to `base`.
std::string plan_nccl(const std::string& name, const fs::path& base, const Plan& plan);

}  // namespace krepro
