#pragma once

#include "nodes/cluster/backend.hpp"

namespace krepro {

const Backend& backend_of(BackendId id);

}  // namespace krepro
