#include "nodes/ssh/dependence.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {

std::optional<std::string> find_hard_mount(std::string_view mounts,
                                           const std::vector<std::string>& neighbours) {
  for (const std::string_view line : split_lines(mounts)) {
    const auto fields = split(line);
    if (fields.size() < 4 || (fields[2] != "nfs" && fields[2] != "nfs4")) continue;
    const auto options = split(fields[3], ",");
    const auto is_server = [&](const std::string& address) {
      return std::ranges::count(options, "addr=" + address.substr(0, address.find('/'))) > 0;
    };
    if (std::ranges::count(options, "hard") > 0 && std::ranges::any_of(neighbours, is_server))
      return std::string(fields[1]);
  }
  return std::nullopt;
}

void refuse_hard_mounts(Fleet& fleet) {
  if (fleet.hosts().size() < 2) return;
  Fleet::for_each(fleet.all(), [&](const Host& host) {
    std::vector<std::string> neighbours;
    for (const Host& other : fleet.hosts()) {
      if (&other != &host)
        std::ranges::copy(other.facts().addresses, std::back_inserter(neighbours));
    }
    if (const auto folder =
            find_hard_mount(host.run("echo; cat /proc/mounts", "reading its mounts"), neighbours)) {
      throw Error(*folder + " is a hard NFS mount from another node, and freezes when that reboots",
                  "Unmount it in 'before' and mount it in 'after', under [ssh]")
          .at(host.name());
    }
  });
}

Interfaces read_interfaces(const Host& host) {
  Interfaces interfaces;
  if (host.facts().ssh_address.empty() || host.is_this_machine()) return interfaces;
  const std::string output = host.run(fmt::format(R"(PATH=$PATH:/sbin; echo
ip -brief address show to {} | sed 's/^/krepro-login /'
ip route show default | sed -n 's/.* dev /krepro-default /p'
cd /sys/class/net && for each in *; do [ ! -d "$each/device/infiniband" ] || echo "krepro-rdma $each"; done)",
                                                  shell_line({host.facts().ssh_address})),
                                      "listing its interfaces");
  for (const std::string_view line : split_lines(output)) {
    const auto words = split(line, " ");
    if (words.size() < 2) continue;
    // A VLAN is shown as NAME@PARENT.
    const std::string name(words[1].substr(words[1].find('@') + 1));
    if (words[0] == "krepro-login") interfaces.of_login = name;
    if (words[0] == "krepro-default" && interfaces.of_default_route.empty())
      interfaces.of_default_route = name;
    if (words[0] == "krepro-rdma") interfaces.with_rdma.push_back(name);
  }
  return interfaces;
}

std::optional<std::string> judge_login_route(const std::string& node,
                                             const Interfaces& interfaces) {
  const auto has_rdma = [&](const std::string& name) {
    return std::ranges::count(interfaces.with_rdma, name) > 0;
  };
  if (!has_rdma(interfaces.of_login)) return std::nullopt;
  const std::string cause =
      fmt::format("ssh reaches {} through {}, an RDMA port, which may not come up after a reboot",
                  node, interfaces.of_login);
  if (interfaces.of_default_route.empty() || has_rdma(interfaces.of_default_route)) return cause;
  throw Error(cause, "Name it by its address on " + interfaces.of_default_route);
}

}  // namespace krepro
