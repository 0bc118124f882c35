#pragma once

#include "matrix/config/config_upgrades.hpp"
#include "matrix/config/toml_table.hpp"

namespace krepro {

TomlValue::Readers verify_keys(VerifySettings& settings);
TomlValue::Readers compare_keys(CompareSettings& settings);
TomlValue::Readers nightly_keys(NightlySettings& settings);

}  // namespace krepro
