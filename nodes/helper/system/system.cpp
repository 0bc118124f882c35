#include "nodes/helper/system/system.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/error.hpp"
#include "collectors/boot/cmdline.hpp"

namespace krepro {

using namespace std::chrono_literals;

Finished try_tool(const Words& argv) {
  // needrestart would restart services, ours included, after each transaction.
  return run_command(
      {argv,
       {{"LC_ALL", "C"}, {"DEBIAN_FRONTEND", "noninteractive"}, {"NEEDRESTART_SUSPEND", "1"}}},
      1h);
}

std::string run_tool(const Words& argv) {
  Finished finished = try_tool(argv);
  if (finished.succeeded()) return std::move(finished.output);
  throw std::runtime_error(argv.front() + " gave " + finished.describe());
}

void copy_durably(const fs::path& source, const fs::path& target) {
  // Hidden, so that nothing takes it for a kernel.
  const fs::path partial = target.parent_path() / ".krepro-part";
  fs::create_directories(target.parent_path());
  fs::copy_file(source, partial, fs::copy_options::overwrite_existing);
  fs::permissions(partial, fs::status(source).permissions());
  if (fsync(open_file(partial, O_RDONLY).get()) != 0) throw_errno(partial);
  fs::rename(partial, target);
  sync_directory(target.parent_path());
}

void make_visible_to_grub() {
  constexpr auto kExt4Checkpoint = _IOW('f', 43, std::uint32_t);
  const Fd boot = open_file("/boot/grub", O_RDONLY);
  if (syncfs(boot.get()) != 0) throw_errno("/boot");
  std::uint32_t no_flags = 0;
  ioctl(boot.get(), kExt4Checkpoint, &no_flags);  // other file systems refuse it
}

std::string boot_argument(const Root& root, const std::string& name) {
  for (const KernelArgument& argument : parse_cmdline(read_file(root / "/proc/cmdline"))) {
    if (argument.name == name) return argument.value.value_or("");
  }
  return {};
}

}  // namespace krepro
