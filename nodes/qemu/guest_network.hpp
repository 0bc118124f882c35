// A private Ethernet between the guests of one cell. It is made of socket pairs, with the first
// guest's QEMU as the hub, so it needs no root and no port, and nothing else can reach it.
#pragma once

#include "base/process.hpp"

namespace krepro {

/// lab/guest-init numbers the guests from here, by their MAC addresses.
constexpr const char* kFirstGuestAddress = "192.0.2.1";

/// Needed only until the guests have been started.
class GuestNetwork {
 public:
  explicit GuestNetwork(std::size_t guests);

  /// Adds the guest's NIC to its command. A lone guest gets none.
  void plug_in(std::size_t rank, Command& qemu) const;

 private:
  struct Cable {
    Fd hub_end, guest_end;
  };
  std::vector<Cable> cables_;  ///< from the second guest on
};

}  // namespace krepro
