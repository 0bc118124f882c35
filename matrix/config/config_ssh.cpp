#include "matrix/config/config_ssh.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

namespace krepro {

TomlValue::Readers ssh_keys(SshSettings& settings, const fs::path& base) {
  return {{"config",
           [&, base](const TomlValue& value) {
             settings.config = fs::absolute(base / expand_home(value.text()));
             if (!fs::is_regular_file(settings.config))
               value.refuse("there is no file " + settings.config, "Correct the path");
           }},
          {"before", [&](const TomlValue& value) { settings.before = value.command(); }},
          {"after", [&](const TomlValue& value) { settings.after = value.command(); }},
          {"power_cycle",
           [&](const TomlValue& table) {
             for (const auto& [node, value] : table.entries()) {
               if (std::ranges::count(settings.nodes, node) == 0)
                 value.refuse(fmt::format("'{}' is not among the nodes", node),
                              suggest(node, settings.nodes));
               settings.power_cycle[node] = value.command();
             }
           }},
          {"deadline_seconds",
           [&](const TomlValue& value) {
             settings.deadline_s = std::chrono::seconds(value.integer(30, 86400));
           }},
          {"boot_timeout_seconds",
           [&](const TomlValue& value) { settings.boot_timeout_s = value.timeout(); }},
          {"desktop_programs",
           [&](const TomlValue& value) {
             settings.desktop_programs =
                 value.set_of([](const TomlValue& item) { return std::string(trim(item.text())); });
           }},
          {"allow_home_without_gpu",
           [&](const TomlValue& value) { settings.allow_home_without_gpu = value.flag(); }}};
}

void check_node_name(const std::string& name) {
  if (RE2::FullMatch(name, R"(\w[\w.@:%/-]*)") && name != "qemu") return;
  throw Error(fmt::format("'{}' is no name for a machine", name),
              R"(Give each as you would to ssh, or "local"; guests cannot join them)");
}

std::string plan_driver(const std::string& version) {
  std::string whole;
  if (RE2::FullMatch(version, R"((\d+\.\d+(?:\.\d+)?)(?:-\S+)?)", &whole)) return whole;
  throw Error(fmt::format("'{}' is not a driver's whole version", version),
              "Write it as nvidia-smi does, such as 580.173.02");
}

}  // namespace krepro
