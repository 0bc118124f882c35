#include "collectors/inventory.hpp"

#include <fmt/format.h>

#include "base/process.hpp"
#include "collectors/memory.hpp"
#include "collectors/rdma/devices.hpp"

namespace krepro {
namespace {

std::string attribute(const fs::path& file) { return std::string(trim(read_if_there(file))); }

class Stocktaker {
 public:
  explicit Stocktaker(const Root& root) : root_(root) {}

  Facts take() {
    using Part = void (Stocktaker::*)();
    for (const Part part : {&Stocktaker::system, &Stocktaker::pci, &Stocktaker::rdma,
                            &Stocktaker::modules, &Stocktaker::failed_units, &Stocktaker::pstore})
      try_reading([&] { return (this->*part)(), true; });
    return std::move(facts_);
  }

 private:
  /// From the number that `text` starts with, as in "200 Gb/sec (4X HDR)".
  void amount(const std::string& name, std::string_view text) {
    double number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec == std::errc())
      facts_.push_back({name, number});
  }

  void note(const std::string& name, const std::string& text) {
    if (!text.empty()) facts_.push_back({name, {}, FactKind::noted, text});
  }

  void system() {
    if (const auto kib = collect_memory(root_).kib("MemTotal"))
      amount("usable memory in MiB", std::to_string(*kib / 1024));
    const std::string stat = read_if_there(root_ / "/proc/stat");
    const auto is_cpu = [](std::string_view line) {
      return line.starts_with("cpu") && !line.starts_with("cpu ");
    };
    amount("CPUs", std::to_string(std::ranges::count_if(split_lines(stat), is_cpu)));
    for (const auto& [name, file] :
         {std::pair{"system firmware", "/sys/class/dmi/id/bios_version"},
          {"transparent huge pages", "/sys/kernel/mm/transparent_hugepage/enabled"},
          {"CPU governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"},
          {"clock source", "/sys/devices/system/clocksource/clocksource0/current_clocksource"}})
      note(name, attribute(root_ / file));
  }

  void pci() {
    const std::map<std::string, std::string> kinds = {
        {"0x01", "disk controller"}, {"0x02", "NIC"}, {"0x03", "GPU"}};
    for (const fs::path& device : list_directory(root_ / "/sys/bus/pci/devices")) {
      const auto kind = kinds.find(attribute(device / "class").substr(0, 4));
      if (kind == kinds.end()) continue;
      const std::string name = fmt::format("{} {}", kind->second, device.filename().string());
      facts_.push_back({name});
      if (fs::is_symlink(device / "driver")) facts_.push_back({"a driver for " + name});
      // An idle GPU or disk narrows and slows its link to save power.
      if (kind->second != "NIC") continue;
      amount("PCIe lanes of " + name, attribute(device / "current_link_width"));
      amount("PCIe GT/s of " + name, attribute(device / "current_link_speed"));
    }
  }

  void rdma() {
    for (const RdmaDevice& device :
         collect_rdma_devices(root_).value.value_or(std::vector<RdmaDevice>())) {
      note("firmware of " + device.name, device.firmware.value.value_or(""));
      for (const RdmaPort& port : device.ports) {
        if (port.state != "ACTIVE") continue;
        const std::string name = fmt::format("{} port {}", device.name, port.number);
        facts_.push_back({"a live link on " + name});
        amount("Gb/s of " + name, port.rate.value.value_or(""));
        if (port.mtu.value) amount("MTU of " + name, std::to_string(*port.mtu.value));
      }
    }
  }

  /// Kernels merge and rename modules freely, but jobs look for these by name.
  static bool is_needed(const std::string& module) {
    return module == "nvidia" || module == "nvidia_uvm" || module == "nvidia_peermem" ||
           module == "nvidia_fs" || module == "gdrdrv";
  }

  void modules() {
    const std::string loaded = read_if_there(root_ / "/proc/modules");
    for (const std::string_view line : split_lines(loaded)) {
      const std::string module(line.substr(0, line.find(' ')));
      facts_.push_back(
          {"module " + module, {}, is_needed(module) ? FactKind::needed : FactKind::noted});
    }
    if (fs::exists(root_ / "/dev/infiniband/rdma_cm"))
      facts_.push_back({"/dev/infiniband/rdma_cm"});
  }

  void failed_units() {
    if (!root_.is_live() || !fs::exists("/run/systemd/system")) return;
    const Finished listed =
        run_command({{"systemctl", "list-units", "--state=failed", "--plain", "--no-legend"}},
                    std::chrono::seconds(20));
    for (const std::string_view line : split_lines(listed.output))
      facts_.push_back({fmt::format("unit {} fails", split(line).at(0)), {}, FactKind::trouble});
  }

  /// A console's log is kept after any reset, but a dmesg record only after an Oops or a panic.
  void pstore() {
    for (const char* pattern :
         {"/sys/fs/pstore/dmesg-*", "/var/lib/systemd/pstore/{,*/,*/*/}dmesg*"}) {
      for (const fs::path& record : root_.matching(pattern))
        facts_.push_back({record.string(), {}, FactKind::crash_record});
    }
  }

  const Root& root_;
  Facts facts_;
};

}  // namespace

Facts collect_inventory(const Root& root) { return Stocktaker(root).take(); }

}  // namespace krepro
