#pragma once

#include "base/reading.hpp"
#include "base/root.hpp"

namespace krepro {

/// How much this process, and so a test that it starts, may pin.
struct Memlock {
  std::optional<std::int64_t> limit_bytes;  ///< none if unlimited
  bool exempt = false;                      ///< CAP_IPC_LOCK, in the initial user namespace
};
BOOST_DESCRIBE_STRUCT(Memlock, (), (limit_bytes, exempt))

Reading<Memlock> collect_memlock(const Root& root);

}  // namespace krepro
