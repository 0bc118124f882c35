#include "collectors/inventory.hpp"

#include <fmt/format.h>

#include "collectors/kernel_log.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(Inventory, ListsWhatASparkHasAndLeavesOutWhatComesAndGoes) {
  const TempDir node;
  const std::string gpu = "/sys/bus/pci/devices/000f:01:00.0/",
                    nic = "/sys/bus/pci/devices/0000:01:00.0/",
                    port = "/sys/class/infiniband/roce0/ports/";
  for (const auto& [file, text] :
       std::map<std::string, std::string>{{"/proc/meminfo", "MemTotal: 2048 kB\n"},
                                          {"/proc/stat", "cpu  1\ncpu0 1\ncpu1 1\nintr 1\n"},
                                          {"/proc/modules", "nvidia 1 0 - Live\nzram 1 0 - Live\n"},
                                          {gpu + "class", "0x030000\n"},
                                          {gpu + "current_link_width", "1\n"},
                                          {nic + "class", "0x020000\n"},
                                          {nic + "current_link_width", "4\n"},
                                          {nic + "current_link_speed", "32.0 GT/s PCIe\n"},
                                          {"/sys/bus/pci/devices/0000:00:00.0/class", "0x060400\n"},
                                          {"/sys/class/infiniband/roce0/fw_ver", "28.45\n"},
                                          {port + "1/state", "4: ACTIVE\n"},
                                          {port + "1/link_layer", "Ethernet\n"},
                                          {port + "1/rate", "200 Gb/sec (2X NDR)\n"},
                                          {port + "2/state", "1: DOWN\n"},
                                          {port + "2/link_layer", "Ethernet\n"},
                                          {"/var/lib/systemd/pstore/17/001/dmesg.txt", ""},
                                          {"/var/lib/systemd/pstore/console-ramoops-0", ""}})
    node.write(file, text);
  fs::create_symlink("mlx5_core", node / (nic + "driver"));
  std::vector<std::string> seen;
  for (const Fact& fact : collect_inventory(Root(node.path())))
    seen.push_back(fmt::format("{} {} {}{}", name_of(fact.kind), fact.name, fact.amount.value_or(0),
                               fact.text));
  EXPECT_THAT(
      seen, ElementsAre(
                "needed usable memory in MiB 2", "needed CPUs 2", "needed NIC 0000:01:00.0 0",
                "needed a driver for NIC 0000:01:00.0 0", "needed PCIe lanes of NIC 0000:01:00.0 4",
                "needed PCIe GT/s of NIC 0000:01:00.0 32", "needed GPU 000f:01:00.0 0",
                "noted firmware of roce0 028.45", "needed a live link on roce0 port 1 0",
                "needed Gb/s of roce0 port 1 200", "needed module nvidia 0", "noted module zram 0",
                "crash-record /var/lib/systemd/pstore/17/001/dmesg.txt 0"));
}

TEST(Inventory, AJournalledLineKeepsItsLevel) {
  std::string cursor;
  EXPECT_EQ(
      parse_journal(R"({"__CURSOR":"c","__MONOTONIC_TIMESTAMP":"1","MESSAGE":"x","PRIORITY":"3"})",
                    cursor)
          .at(0)
          .level,
      3);
}

}  // namespace
}  // namespace krepro
