#pragma once

#include "matrix/config_upgrades.hpp"
#include "matrix/toml_table.hpp"

namespace krepro {

TomlValue::Readers verify_keys(VerifySettings& settings);
TomlValue::Readers nightly_keys(NightlySettings& settings);

}  // namespace krepro
