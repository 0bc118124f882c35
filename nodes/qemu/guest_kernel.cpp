#include "nodes/qemu/guest_kernel.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/qemu/kernel_modules.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kImagePrefix = "vmlinuz-";

std::vector<std::string> names_near(const std::string& name, const fs::path& file) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::path& sibling : fs::directory_iterator(file.parent_path(), ignored)) {
    names.push_back(fs::path(name).replace_filename(sibling.filename()));
  }
  for (const fs::path& installed : fs::directory_iterator("/boot", ignored)) {
    const std::string image = installed.filename();
    if (image.starts_with(kImagePrefix)) names.push_back(image.substr(kImagePrefix.size()));
  }
  return names;
}

std::string dpkg_deb(const fs::path& package, std::vector<std::string> argv) {
  argv.insert(argv.begin() + 1, package);
  argv.insert(argv.begin(), "dpkg-deb");
  const Finished finished = run_command({argv}, 20min);
  if (finished.succeeded()) return finished.output;
  throw Error(fmt::format("cannot unpack {} ({})", package.string(), finished.describe()),
              "Download it again, and check that the disk has room");
}

fs::path find_image(const fs::path& package, const fs::path& tree) {
  for (const fs::path& file : list_directory(tree / "boot")) {
    if (file.filename().string().starts_with(kImagePrefix)) return file;
  }
  for (const fs::path& modules : list_directory(tree / "usr/lib/modules")) {
    if (fs::is_regular_file(modules / "vmlinuz")) return modules / "vmlinuz";
  }
  throw Error(package.string() + " holds no kernel image",
              "Name the package that has vmlinuz in it, not a metapackage or the modules");
}

/// Ubuntu ships the modules apart from the image, under the same version.
void unpack_module_packages(const fs::path& package, const std::string& release,
                            const fs::path& tree) {
  const std::string version = dpkg_deb(package, {"--field", "Version"});
  for (const fs::path& sibling : list_directory(package.parent_path())) {
    const std::string name = sibling.filename();
    const bool has_modules = name.starts_with("linux-modules-" + release + '_') ||
                             name.starts_with("linux-modules-extra-" + release + '_');
    if (has_modules && name.ends_with(".deb") &&
        dpkg_deb(sibling, {"--field", "Version"}) == version) {
      dpkg_deb(sibling, {"--extract", tree});
    }
  }
}

/// Adds the modules and config that `tree`, laid out like a root file system, has for the kernel.
void take_from_tree(GuestKernel& kernel, const fs::path& tree, const fs::path& scratch) {
  // Older Soft-RoCE asks for crc32 by name at run time, so no dependency lists it.
  std::vector<std::string> wanted = {"crc32_generic", "dummy",      "ib_uverbs",
                                     "rdma_rxe",      "virtio_pci", "virtio_net"};
  const std::vector<std::string>& port = guest_architecture().agent_port_modules;
  wanted.insert(wanted.end(), port.begin(), port.end());
  for (const char* folder : {"lib/modules", "usr/lib/modules"}) {
    if (!kernel.modules.empty()) break;
    kernel.modules = gather_modules(tree / folder / kernel.image.release, wanted, scratch);
  }
  const fs::path config = tree / "boot" / ("config-" + kernel.image.release);
  if (!kernel.config && access(config.c_str(), R_OK) == 0) kernel.config = read_file(config);
}

GuestKernel prepare_package(const fs::path& package, const fs::path& scratch) {
  const fs::path tree = scratch / "package";
  dpkg_deb(package, {"--extract", tree});
  fs::copy_file(find_image(package, tree), scratch / "vmlinuz");
  GuestKernel kernel{
      read_kernel_image(scratch / "vmlinuz", scratch), {}, {}, dpkg_deb(package, {"--field"})};
  unpack_module_packages(package, kernel.image.release, tree);
  take_from_tree(kernel, tree, scratch);
  fs::remove_all(tree);
  return kernel;
}

GuestKernel prepare_image(const fs::path& file, const fs::path& scratch) {
  GuestKernel kernel{read_kernel_image(file, scratch), {}, {}, {}};
  take_from_tree(kernel, file.parent_path().parent_path(), scratch);
  take_from_tree(kernel, "/", scratch);
  if (file.parent_path() == "/boot" && find_program("dpkg-query")) {
    const Finished status =
        run_command({{"dpkg-query", "--status", "linux-image-" + kernel.image.release}}, 1min);
    if (status.succeeded()) kernel.package = status.output;
  }
  return kernel;
}

}  // namespace

fs::path locate_kernel(const std::string& name, const fs::path& base) {
  const fs::path named = fs::absolute(base / expand_home(name)).lexically_normal();
  const fs::path installed = fs::path("/boot") / (std::string(kImagePrefix) + name);
  fs::path file = !fs::exists(named) && fs::exists(installed) ? installed : named;
  if (!fs::exists(file)) {
    const auto near = nearest(name, names_near(name, named));
    throw Error(fmt::format("there is no kernel '{}'", name),
                near ? fmt::format("The nearest name is '{}'", *near)
                     : "Name an image, a .deb, or the release of an installed kernel");
  }
  if (!fs::is_regular_file(file)) {
    throw Error(file.string() + " is not a file", "Name a kernel's image or its .deb");
  }
  if (access(file.c_str(), R_OK) != 0) {
    throw Error(fmt::format("you may not read {}", file.string()),
                "Name a copy made with: " + shell_line({"sudo", "install", "-m644", file, "."}));
  }
  return file;
}

GuestKernel prepare_kernel(const fs::path& file, const fs::path& scratch) {
  fs::create_directories(scratch);
  const bool is_package = read_part(file, 0, 8) == "!<arch>\n";
  GuestKernel kernel = is_package ? prepare_package(file, scratch) : prepare_image(file, scratch);
  const std::string& ours = guest_architecture().name;
  if (kernel.image.architecture != ours) {
    throw Error(fmt::format("{} is for {}, and guests on this machine are {}", file.string(),
                            kernel.image.architecture, ours),
                "Run krepro on a machine of the kernel's architecture");
  }
  return kernel;
}

}  // namespace krepro
