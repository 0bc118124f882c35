// This machine's RDMA ports, from sysfs. GID indexes and addresses move from boot to boot.
#pragma once

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <bit>
#include <filesystem>
#include <memory>
#include <set>

#include "../system/counters.hpp"
#include "../system/outcome.hpp"

namespace repro {

/// One IPv4 address of a live RoCE port.
struct Port {
  std::string device;
  int number = 1;
  int gid_index = 0;
  std::uint32_t address = 0, netmask = 0;  ///< in network order
  std::string pci_address{};               ///< such as 0000:01:00.0; empty for Soft-RoCE

  static void members(auto& self, auto& visit) {
    visit(self.device, self.number, self.gid_index, self.address, self.netmask, self.pci_address);
  }

  std::string name() const { return device + ':' + std::to_string(number); }
  std::string ip() const { return inet_ntoa({address}); }
  int prefix_length() const { return std::popcount(netmask); }
  bool shares_subnet_with(const Port& other) const {
    return address != other.address && ((address ^ other.address) & (netmask | other.netmask)) == 0;
  }
};

using Interfaces = std::unique_ptr<ifaddrs, void (*)(ifaddrs*)>;

inline Interfaces list_interfaces() {
  ifaddrs* first = nullptr;
  checked(getifaddrs(&first), "getifaddrs");
  return {first, freeifaddrs};
}

/// The entry that has `address`, given in figures; null if none has.
inline const ifaddrs* find_interface(const Interfaces& interfaces, const std::string& address) {
  for (const ifaddrs* at = interfaces.get(); at != nullptr; at = at->ifa_next) {
    std::array<char, NI_MAXHOST> host{};
    if (at->ifa_addr != nullptr &&
        getnameinfo(at->ifa_addr, sizeof(sockaddr_in6), host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0 &&
        address == host.data()) {
      return at;
    }
  }
  return nullptr;
}

/// Sorted by name, which lines one machine's twins up with another's.
inline std::set<std::filesystem::path> port_folders() {
  namespace fs = std::filesystem;
  std::set<fs::path> ports;
  std::error_code none;
  for (const fs::path& device : fs::directory_iterator("/sys/class/infiniband", none)) {
    for (const fs::path& port : fs::directory_iterator(device / "ports", none)) ports.insert(port);
  }
  return ports;
}

inline std::string read_attribute(const std::filesystem::path& file) {
  return ProcFile(file.c_str()).first_line();
}

inline std::vector<Port> read_ports() {
  // The kernel fills the lowest free slot of a GID table, so gaps are short.
  constexpr int kLongestGap = 16;
  const Interfaces interfaces = list_interfaces();
  std::vector<Port> ports;
  for (const std::filesystem::path& folder : port_folders()) {
    if (!read_attribute(folder / "state").ends_with(" ACTIVE")) continue;
    for (int index = 0, gap = 0; gap < kLongestGap; ++index) {
      const std::string type = read_attribute(folder / "gid_attrs/types" / std::to_string(index));
      gap = type.empty() ? gap + 1 : 0;
      in6_addr gid{};
      if (type != "RoCE v2" ||
          inet_pton(AF_INET6, read_attribute(folder / "gids" / std::to_string(index)).c_str(),
                    &gid) != 1 ||
          !IN6_IS_ADDR_V4MAPPED(&gid)) {
        continue;
      }
      Port port{folder.parent_path().parent_path().filename(), std::stoi(folder.filename()), index,
                gid.s6_addr32[3]};
      std::error_code none;
      port.pci_address = std::filesystem::canonical(folder / "../../device", none).filename();
      if (const ifaddrs* interface = find_interface(interfaces, port.ip())) {
        port.netmask =
            reinterpret_cast<const sockaddr_in*>(interface->ifa_netmask)->sin_addr.s_addr;
        ports.push_back(port);
      }
    }
  }
  return ports;
}

/// At most how many bytes all ports have sent; nothing if none counts them.
inline std::optional<std::int64_t> rdma_bytes_sent() {
  // Hardware counts words of 4 bytes. Soft-RoCE counts packets, of up to 4 KiB.
  constexpr std::array<std::pair<const char*, int>, 2> kCounters{
      {{"counters/port_xmit_data", 4}, {"hw_counters/sent_pkts", 4096}}};
  std::optional<std::int64_t> bytes;
  for (const std::filesystem::path& folder : port_folders()) {
    for (const auto& [file, unit] : kCounters) {
      const std::string count = read_attribute(folder / file);
      if (count.empty() || std::isdigit(count[0]) == 0) continue;
      bytes = bytes.value_or(0) + std::stoll(count) * unit;
      break;
    }
  }
  return bytes;
}

}  // namespace repro
