#include "collectors/rdma/devices.hpp"

#include <fcntl.h>

#include <array>

namespace krepro {
namespace {

/// Empty where the kernel refuses, as it does for the attributes of an unused GID slot.
/// Most slots are unused, so this does without exceptions.
std::string read_attribute(const fs::path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  const ssize_t size = read(file.get(), text.data(), text.size());
  return size <= 0 ? "" : std::string(trim({text.data(), static_cast<std::size_t>(size)}));
}

std::vector<Gid> read_gids(const fs::path& port) {
  // A table has up to 1,024 slots, and the kernel fills the lowest free one, so gaps are short.
  constexpr int kLongestGap = 16;
  std::vector<Gid> gids;
  for (std::int64_t index = 0, gap = 0; gap < kLongestGap; ++index) {
    const std::string slot = std::to_string(index);
    std::string address = read_attribute(port / "gids" / slot);
    const bool unused = address.find_first_not_of("0:") == std::string::npos;
    gap = unused ? gap + 1 : 0;
    if (unused) continue;
    gids.push_back({index, std::move(address), read_attribute(port / "gid_attrs/types" / slot),
                    read_attribute(port / "gid_attrs/ndevs" / slot)});
  }
  return gids;
}

RdmaPort read_port(const Root& root, const fs::path& path) {
  RdmaPort port;
  port.number = expect_integer(path.filename().string());
  const std::string state = read_value(path / "state");  // "4: ACTIVE"
  port.state = state.substr(state.rfind(' ') + 1);
  port.link_layer = read_value(path / "link_layer");
  port.rate = try_reading([&] { return read_value(path / "rate"); });
  port.gids = read_gids(path);
  if (!port.gids.empty()) port.netdev = port.gids.front().netdev;
  port.mtu = try_reading([&] {
    if (port.netdev.empty()) throw std::runtime_error("the port has no network interface");
    return expect_integer(read_value(root / "/sys/class/net" / port.netdev / "mtu"));
  });
  return port;
}

}  // namespace

Reading<std::vector<RdmaDevice>> collect_rdma_devices(const Root& root) {
  return try_reading([&] {
    std::vector<RdmaDevice> devices;
    for (const fs::path& path : list_directory(root / "/sys/class/infiniband")) {
      RdmaDevice device{
          path.filename(), try_reading([&] { return read_value(path / "fw_ver"); }), {}};
      for (const fs::path& port : list_directory(path / "ports")) {
        device.ports.push_back(read_port(root, port));
      }
      devices.push_back(std::move(device));
    }
    return devices;
  });
}

}  // namespace krepro
