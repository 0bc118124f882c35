#include "collectors/setup.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>

#include "collectors/packages/stanzas.hpp"

namespace krepro {
namespace {

using Variables = std::map<std::string, std::string>;

/// The first of a name wins, as in NCCL.
void add_variables(Variables& variables, std::string_view text, std::string_view separators) {
  for (const std::string_view line : split(text, separators)) {
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(line.substr(0, equals), trim(line.substr(equals + 1)));
  }
}

void read_login(const Root& root, Setup& setup) {
  Variables variables;
  // A copy of a node's tree seldom has an environment, and ours is then the one to judge.
  const fs::path own = "/proc/self/environ";
  add_variables(variables, read_if_there(fs::exists(root / own) ? root / own : own), {"\0\n", 2});
  setup.user = variables["USER"];
  const std::string named = variables["NCCL_CONF_FILE"];
  for (const std::string& file :
       {named.empty() ? variables["HOME"] + "/.nccl.conf" : named, std::string("/etc/nccl.conf")})
    add_variables(variables, read_if_there(root / file), "\r\n");
  std::erase_if(variables, [](const auto& each) {
    return !each.first.starts_with("NCCL_") || each.second.empty();
  });
  setup.nccl = std::move(variables);
}

std::vector<Subnet> read_subnets(const Root& root) {
  std::vector<Subnet> subnets;
  const std::string routes = read_if_there(root / "/proc/net/route");
  for (const std::string_view route : split_lines(routes)) {
    const auto fields = split(route);
    if (fields.size() < 8 || fields[2] != "00000000") continue;
    const in_addr address{parse_integer<in_addr_t>(fields[1], 16).value_or(0)};
    std::array<char, INET_ADDRSTRLEN> text{};
    const int length = std::popcount(parse_integer<in_addr_t>(fields[7], 16).value_or(0));
    if (length > 0)
      subnets.push_back(
          {std::string(fields[0]), inet_ntop(AF_INET, &address, text.data(), text.size()), length});
  }
  return subnets;
}

bool bears_on_rdma(std::string_view package) {
  return package.starts_with("linux-") ||
         std::ranges::any_of(
             std::array{"nvidia", "dgx", "nccl", "cudart", "rdma", "ibverbs", "mlnx", "perftest"},
             [&](const char* part) { return contains(package, part); });
}

InstalledPackages parse_dpkg_status(std::string_view status) {
  InstalledPackages packages;
  for_each_stanza(status, [&](const Stanza& stanza) {
    const std::string name(stanza["Package"]);
    const DpkgStatus words(stanza);
    if (words.state != "installed" || !bears_on_rdma(name)) return;
    auto& package = packages[name];
    package.held = words.wanted == "hold";
    package.version = stanza["Version"];
    package.source = stanza["Source"].substr(0, stanza["Source"].find(' '));
    if (name.starts_with("linux-modules-nvidia-")) package.depends = stanza["Depends"];
  });
  return packages;
}

}  // namespace

Setup collect_setup(const Root& root) {
  const auto value = [](const fs::path& file) { return std::string(trim(read_if_there(file))); };
  const auto listed = [&](const char* folder) {
    return try_reading([&] { return list_directory(root / folder); })
        .value.value_or(std::vector<fs::path>());
  };
  Setup setup;
  setup.host_name = value(root / "/proc/sys/kernel/hostname");
  read_login(root, setup);
  for (const fs::path& gpu : listed("/proc/driver/nvidia/gpus")) {
    const std::string about = value(gpu / "information");
    if (about.starts_with("Model:")) setup.gpu_model = trim(split_lines(about).front().substr(6));
  }
  for (const fs::path& netdev : listed("/sys/class/net"))
    setup.netdevs.push_back(netdev.filename());
  setup.subnets = read_subnets(root);
  for (const fs::path& state : listed("/sys/devices/system/cpu/cpu0/cpuidle")) {
    const auto latency = parse_integer(value(state / "latency"));
    if (latency && value(state / "disable") != "1")
      setup.idle_latency_us[value(state / "name")] = *latency;
  }
  setup.packages =
      try_reading([&] { return parse_dpkg_status(read_file(root / "/var/lib/dpkg/status")); });
  return setup;
}

}  // namespace krepro
