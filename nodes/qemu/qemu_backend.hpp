#pragma once

#include "nodes/cluster/backend.hpp"

namespace krepro {

const Backend& qemu_backend();

}  // namespace krepro
