#include "collectors/boot/boot_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "collectors/boot/cmdline.hpp"
#include "collectors/boot/secure_boot.hpp"

namespace krepro {
namespace {

using Words = std::vector<std::string>;

std::optional<std::string> find_nvidia_module(const Root& root, const std::string& release) {
  const auto built =
      root.matching("/var/lib/dkms/nvidia*/[0-9]*/" + release + "/*/module/nvidia.ko*");
  if (!built.empty())
    return built.back().parent_path().parent_path().parent_path().parent_path().filename();
  const auto files =
      root.matching("/{,usr/}lib/modules/" + release +
                    "/{,*/,*/nvidia*/,updates/dkms/,kernel/drivers/video/}nvidia.ko*");
  if (files.empty()) return std::nullopt;
  const std::string folder = files.back().parent_path().filename();  // as nvidia-580-open
  const auto parts = split(folder, "-");
  return parts.size() > 1 && parts[0] == "nvidia" ? std::string(parts[1]) : "";
}

std::vector<InstalledKernel> find_kernels(const Root& root) {
  std::vector<InstalledKernel> kernels;
  std::map<std::string, BootImage> images = survey_images(root);
  for (const std::string& release : installed_releases(root)) {
    const auto initrd = images.find("initrd.img-" + release);
    kernels.push_back({release,
                       try_reading([&] { return read_file(root / ("/boot/config-" + release)); }),
                       find_nvidia_module(root, release), images["vmlinuz-" + release],
                       initrd != images.end() ? std::optional(initrd->second) : std::nullopt,
                       is_signed(root / ("/boot/vmlinuz-" + release)),
                       !root.matching("/{,usr/}lib/modules/" + release + "/modules.dep").empty()});
  }
  return kernels;
}

std::string find_root_uuid(const Root& root) {
  const std::string table = read_if_there(root / "/etc/fstab");
  std::string device;
  for (const std::string_view line : split_lines(table)) {
    const auto fields = split(line);
    if (fields.size() > 1 && fields[1] == "/" && !fields[0].starts_with('#')) device = fields[0];
  }
  for (const KernelArgument& argument : parse_cmdline(read_if_there(root / "/proc/cmdline"))) {
    if (argument.name == "root" && contains(argument.text, "=UUID="))
      device = argument.value.value_or("");
  }
  if (!device.starts_with("UUID=") && !device.starts_with("/dev/disk/by-uuid/")) return {};
  return std::string(trim(device.substr(device.find_last_of("=/") + 1), "\""));
}

}  // namespace

std::vector<std::string> installed_releases(const Root& root) {
  Words releases;
  for (const fs::path& image : root.matching("/boot/vmlinuz-*")) {
    const std::string release = image.filename().string().substr(std::strlen("vmlinuz-"));
    if (!contains(release, ".dpkg-") && !release.ends_with(".old") && !release.ends_with(".sig"))
      releases.push_back(release);
  }
  std::ranges::sort(releases, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return releases;
}

BootSetup collect_boot_setup(const Root& root) {
  BootSetup boot;
  boot.kernels = find_kernels(root);
  boot.grubenv = read_grubenv(root);
  const fs::path generated = root / "/boot/grub/grub.cfg";
  if (const std::string script = read_if_there(generated); contains(script, "menuentry"))
    boot.menu = parse_grub_menu(script + '\n' + read_if_there(root / "/boot/grub/custom.cfg"),
                                boot.grubenv);
  std::error_code absent;
  const fs::file_time_type updated = fs::last_write_time(generated, absent);
  boot.settings = read_grub_settings(root, Conditions::hold);
  boot.settings_otherwise = read_grub_settings(root, Conditions::fail);
  for (const std::string& file : boot.settings.files) {
    std::error_code ignored;
    // An installer may write both in one go, and in either order.
    if (!absent && fs::last_write_time(root / file, ignored) > updated + std::chrono::seconds(2))
      boot.changed_since_update = file;
  }
  boot.root_uuid = find_root_uuid(root);
  boot.apt = collect_apt_state(root);
  boot.secure_boot = secure_boot_is_on(root);
  boot.is_held_by_a_run = !root.matching("/var/lib/krepro/session").empty();
  boot.has_helper = !root.matching("/usr/local/libexec/krepro/krepro-helper").empty();
  return boot;
}

}  // namespace krepro
