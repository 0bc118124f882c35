// A matrix file as a document, so that it is masked by its keys as the journal is, however it was
// spelt. Its comments, which may hold anything, do not survive.
#pragma once

#include "base/json.hpp"

namespace krepro {

/// Nothing if it is not TOML. A command that is a list of words becomes one line.
std::optional<Json> config_as_json(std::string_view toml);

std::string config_as_toml(const Json& config);

}  // namespace krepro
