// The keys of a matrix file that say what is run, as against what is booted.
#pragma once

#include "matrix/config/toml_table.hpp"
#include "matrix/plan/plan.hpp"

namespace krepro {

TomlValue::Readers reg_mr_keys(RegMrTest& test);
/// Those of the other rows of the test table, by the name of their [table].
std::map<std::string, TomlValue::Readers> test_tables(Plan& plan);
TomlValue::Readers pressure_keys(Plan& plan);

std::string plan_container(const std::string& image);

/// The top-level `wrap`, `container`, `env` and `test`. The plan must have its nodes by then.
TomlValue::Readers workload_keys(Plan& plan);

}  // namespace krepro
