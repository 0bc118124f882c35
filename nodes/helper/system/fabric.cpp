#include "nodes/helper/system/fabric.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "collectors/rdma/devices.hpp"

namespace krepro {
namespace {

std::vector<RdmaDevice> rdma_devices(const Machine& machine) {
  return collect_rdma_devices(machine).value.value_or(std::vector<RdmaDevice>());
}

/// One for each IPv4 GID of a live port.
Words addressed_interfaces(const Machine& machine) {
  Words names;
  for (const RdmaDevice& device : rdma_devices(machine)) {
    for (const RdmaPort& port : device.ports) {
      for (const Gid& gid : port.gids) {
        if (port.state == "ACTIVE" && contains(gid.address, "0000:ffff:"))
          names.push_back(gid.netdev);
      }
    }
  }
  return names;
}

/// Without those from DHCP, and those of NetworkManager, which marks its own.
UnsavedAddresses unmarked_addresses(const Machine& machine) {
  UnsavedAddresses all;
  for (const Json& link : parse_json(machine.run_tool({"ip", "-json", "-4", "address", "show"}))) {
    for (const Json& each : link.value("addr_info", Json::array())) {
      if (each.value("scope", "") != "global" || each.contains("dynamic") ||
          each.contains("noprefixroute"))
        continue;
      all.push_back({link.value("ifname", ""),
                     fmt::format("{}/{}", each.value("local", ""), each.value("prefixlen", 32)),
                     link.value("mtu", 1500)});
    }
  }
  return all;
}

bool is_configured(const Machine& machine, const std::string& address) {
  return std::ranges::any_of(
      machine.matching("/{etc/netplan/*,{etc,run}/systemd/network/{*,*/*},etc/network/"
                       "{interfaces,interfaces.d/*}}"),
      [&](const fs::path& file) {
        const std::string text = read_if_there(machine / file);
        return std::ranges::count(split(text, " \t\r\n/=,[]\"'"),
                                  address.substr(0, address.find('/'))) > 0;
      });
}

}  // namespace

std::size_t count_rdma_addresses(const Machine& machine) {
  return addressed_interfaces(machine).size();
}

UnsavedAddresses find_unsaved_addresses(const Machine& machine) {
  const Words interfaces = addressed_interfaces(machine);
  if (interfaces.empty()) return {};
  UnsavedAddresses addresses = unmarked_addresses(machine);
  std::erase_if(addresses, [&](const UnsavedAddress& each) {
    return std::ranges::count(interfaces, each.interface) == 0 ||
           is_configured(machine, each.address);
  });
  return addresses;
}

UnsavedAddresses add_missing_addresses(const Machine& machine, const UnsavedAddresses& addresses) {
  UnsavedAddresses missing = addresses;
  std::erase_if(missing, [&](const UnsavedAddress& each) {
    if (!machine
             .try_tool({"ip", "-brief", "address", "show", "dev", each.interface, "to",
                        each.address.substr(0, each.address.find('/'))})
             .output.empty())
      return true;
    machine.try_tool(
        {"ip", "link", "set", "dev", each.interface, "mtu", std::to_string(each.mtu), "up"});
    return machine.try_tool({"ip", "address", "add", each.address, "dev", each.interface})
        .succeeded();
  });
  return missing;
}

std::map<std::string, std::string> read_nic_firmware(const Machine& machine) {
  std::map<std::string, std::string> versions;
  for (const RdmaDevice& device : rdma_devices(machine)) {
    if (const std::string version = device.firmware.value.value_or(""); !version.empty())
      versions[device.name] = version;
  }
  return versions;
}

}  // namespace krepro
