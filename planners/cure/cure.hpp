// What `krepro hold --cmdline` or `--kernel` is to make the default: its plan's one target. It is
// stored, so its names are the journal's format.
#pragma once

#include "matrix/plan/plan.hpp"

namespace krepro {

struct Cure {
  static constexpr const char* kTag = "cure";
  LastingBoot lasting{};
  std::vector<std::size_t> live_ports{};  ///< by rank, the RDMA ports that had an address
};
BOOST_DESCRIBE_STRUCT(Cure, (), (lasting, live_ports))

}  // namespace krepro
