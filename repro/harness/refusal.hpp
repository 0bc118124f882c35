// Refused registrations that any kernel would give on this device.
#pragma once

#include "../memory/buffer.hpp"
#include "trial.hpp"

namespace repro {

inline void excuse_device(Trial& trial, Kind kind, const std::string& device) {
  if (trial.error_number == EOPNOTSUPP) {
    trial.outcome = Outcome::unsupported;
    trial.detail = device + " does not offer the access that NCCL asks for";
  } else if (trial.error_number == EFAULT && kind == Kind::cuda_malloc) {
    // nvidia-peermem serves only NICs whose driver has the peer-memory interface.
    trial.discount("device", device +
                                 " refuses GPU addresses (EFAULT), as a NIC with no peer memory "
                                 "does; name another device, or leave cuda-malloc out");
  }
}

}  // namespace repro
