#include "nodes/qemu/guest_network.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>

#include "base/error.hpp"

namespace krepro {

GuestNetwork::GuestNetwork(std::size_t guests) {
  while (cables_.size() + 1 < guests) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_errno("socketpair");
    cables_.push_back({Fd(ends[0]), Fd(ends[1])});
  }
}

void GuestNetwork::plug_in(std::size_t rank, Command& qemu) const {
  if (cables_.empty()) return;
  const auto add = [&](const char* option, const std::string& value) {
    qemu.argv.insert(qemu.argv.end(), {option, value});
  };
  const auto add_socket = [&](const std::string& id, const Fd& end) {
    qemu.inherited.push_back(end.get());
    add("-netdev", fmt::format("socket,id={},fd={}", id, end.get()));
  };
  if (rank > 0) {
    add_socket("nic", cables_.at(rank - 1).guest_end);
  } else {
    add("-netdev", "hubport,id=nic,hubid=0");
    for (std::size_t i = 0; i < cables_.size(); ++i) {
      add_socket(fmt::format("cable{}", i), cables_[i].hub_end);
      add("-netdev", fmt::format("hubport,id=port{0},hubid=0,netdev=cable{0}", i));
    }
  }
  // With no boot ROM, which is a package of its own and slows the firmware.
  add("-device",
      fmt::format("virtio-net-pci,netdev=nic,mac=52:54:00:00:00:{:02x},romfile=", rank + 1));
}

}  // namespace krepro
