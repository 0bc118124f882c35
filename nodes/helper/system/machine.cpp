#include "nodes/helper/system/machine.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>

#include "base/error.hpp"
#include "collectors/boot/cmdline.hpp"

namespace krepro {

using namespace std::chrono_literals;

Finished Machine::try_tool(const Words& argv) const {
  // needrestart would restart services, ours included, after each transaction.
  return system_.run(
      {argv,
       {{"LC_ALL", "C"}, {"DEBIAN_FRONTEND", "noninteractive"}, {"NEEDRESTART_SUSPEND", "1"}}},
      1h);
}

std::string Machine::run_tool(const Words& argv) const {
  Finished finished = try_tool(argv);
  if (finished.succeeded()) return std::move(finished.output);
  throw std::runtime_error(argv.front() + " gave " + finished.describe());
}

void Machine::write(const fs::path& target, std::string_view text) const {
  write_file(target, text);
}

void Machine::copy(const fs::path& source, const fs::path& target) const {
  // Hidden, so that nothing takes it for a kernel.
  const fs::path partial = target.parent_path() / ".krepro-part";
  fs::create_directories(target.parent_path());
  fs::copy_file(source, partial, fs::copy_options::overwrite_existing);
  fs::permissions(partial, fs::status(source).permissions());
  if (fsync(open_file(partial, O_RDONLY).get()) != 0) throw_errno(partial);
  fs::rename(partial, target);
  sync_directory(target.parent_path());
}

void Machine::remove(const fs::path& path) const { fs::remove_all(path); }

void Machine::reserve(const fs::path& file, std::size_t size) const { reserve_file(file, size); }

void Machine::sync() const { ::sync(); }

void Machine::sync_folder(const fs::path& folder) const { sync_directory(folder); }

void Machine::force_reboot() const { reboot(RB_AUTOBOOT); }

void Machine::make_visible_to_grub() const {
  constexpr auto kExt4Checkpoint = _IOW('f', 43, std::uint32_t);
  const Fd boot = open_file(*this / "/boot/grub", O_RDONLY);
  if (syncfs(boot.get()) != 0) throw_errno("/boot");
  std::uint32_t no_flags = 0;
  ioctl(boot.get(), kExt4Checkpoint, &no_flags);  // other file systems refuse it
}

std::string Machine::boot_argument(const std::string& name) const {
  for (const KernelArgument& argument : parse_cmdline(read_file(*this / "/proc/cmdline"))) {
    if (argument.name == name) return argument.value.value_or("");
  }
  return {};
}

}  // namespace krepro
