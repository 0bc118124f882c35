#include "matrix/config_ssh.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/archive/archive.hpp"
#include "collectors/boot/cmdline.hpp"
#include "nodes/helper/rules/candidates.hpp"
#include "nodes/qemu/guest_kernel.hpp"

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
          {"allow_home_without_gpu",
           [&](const TomlValue& value) { settings.allow_home_without_gpu = value.flag(); }}};
}

void check_node_name(const std::string& name) {
  if (RE2::FullMatch(name, R"(\w[\w.@:%/-]*)") && name != "qemu") return;
  throw Error(fmt::format("'{}' is no name for a machine", name),
              R"(Give each as you would to ssh, or "local"; guests cannot join them)");
}

PlannedKernel plan_node_kernel(const std::string& name, const fs::path& base) {
  if (!name.ends_with(".deb")) {
    if (RE2::FullMatch(name, R"(\d[\w.+~-]*)")) return {.name = name, .release = name};
    throw Error(fmt::format("'{}' is neither a kernel's release nor a .deb", name),
                "Name it as uname -r would, such as 7.0.0-1019-nvidia");
  }
  const fs::path file = locate_kernel(name, base);
  PlannedKernel kernel{name, file, sha256_of_file(file)};
  try {
    kernel.release = release_among(offers_from_files(Machine(Root(), System::real()), {file}));
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw Error(error.what(), "Download it again");
  }
  // As Debian names them: PACKAGE_VERSION_ARCHITECTURE.deb
  const std::string ending = file.filename().string().substr(
      std::min(file.filename().string().find('_'), file.filename().string().size()));
  kernel.debs = {file};
  for (const fs::path& sibling : list_directory(file.parent_path())) {
    const std::string other = sibling.filename();
    const bool has_modules = other.starts_with("linux-modules-") && other.ends_with(".deb") &&
                             contains(other, '-' + kernel.release + '_');
    if (has_modules && (other.ends_with(ending) || belongs_to_driver(other)))
      kernel.debs.push_back(sibling);
  }
  for (const std::string& deb : kernel.debs) kernel.deb_sha256s.push_back(sha256_of_file(deb));
  return kernel;
}

std::string plan_driver(const std::string& version) {
  std::string whole;
  if (RE2::FullMatch(version, R"((\d+\.\d+(?:\.\d+)?)(?:-\S+)?)", &whole)) return whole;
  throw Error(fmt::format("'{}' is not a driver's whole version", version),
              "Write it as nvidia-smi does, such as 580.173.02");
}

void check_node_cmdline(const std::string& text) {
  if (text.find_first_of("\\'") != std::string::npos) {
    throw Error(fmt::format("GRUB would change the backslash or single quote in '{}'", text),
                "Use double quotes around a value with spaces");
  }
  for (KernelArgument& argument : parse_cmdline(text)) {
    if (argument.text.starts_with('-')) argument = parse_argument(argument.text.substr(1));
    if (argument.name != "panic" && argument.name != "oops" &&
        !argument.name.starts_with("krepro."))
      continue;
    throw Error(
        fmt::format("'{}' is how a failed trial comes home, and krepro sets it", argument.name),
        "Leave it out");
  }
}

}  // namespace krepro
