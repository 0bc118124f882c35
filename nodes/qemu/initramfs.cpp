#include "nodes/qemu/initramfs.hpp"

#include <fmt/format.h>

#include <set>
#include <span>

#include "base/archive/archive.hpp"
#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "nodes/cluster/architecture.hpp"

namespace krepro {

std::span<const EmbeddedFile> guest_scripts();

namespace {

using namespace std::chrono_literals;

Error missing(const std::string& what, const std::string& package) {
  return {"guests need " + what, "Run: sudo apt-get install " + package};
}

fs::path require_program(const std::string& name, const std::string& package) {
  if (auto program = find_program(name)) return *program;
  throw missing(name, package);
}

fs::path find_rxe_provider(const std::map<fs::path, fs::path>& sources) {
  for (const auto& [in_guest, source] : sources) {
    if (!source.filename().string().starts_with("libibverbs.so")) continue;
    for (const fs::path& file :
         list_directory(fs::canonical(source).parent_path() / "libibverbs")) {
      if (file.filename().string().starts_with("librxe-")) return file;
    }
  }
  throw missing("the Soft-RoCE provider", "ibverbs-providers");
}

/// The kernel unpacks an entry only if its folder came before it.
class Tree {
 public:
  explicit Tree(const fs::path& target) : archive_(target, ArchiveWriter::Format::initramfs) {}

  void add_directory(const fs::path& path) {
    fs::path so_far;
    for (const fs::path& part : path.relative_path()) {
      so_far /= part;
      if (directories_.insert(so_far).second) archive_.add_directory(so_far);
    }
  }
  void add_file(const fs::path& path, const fs::path& source) {
    add_directory(path.parent_path());
    archive_.add_file(path.relative_path(), source);
  }
  void add_text(const fs::path& path, std::string_view text, bool executable = false) {
    add_directory(path.parent_path());
    archive_.add_text(path.relative_path(), text, executable);
  }
  void close() { archive_.close(); }

 private:
  ArchiveWriter archive_;
  std::set<fs::path> directories_;
};

}  // namespace

InitramfsBuilder::InitramfsBuilder(const std::map<fs::path, fs::path>& files) {
  add_with_libraries("/bin/busybox", require_program("busybox", "busybox-static"));
  add_with_libraries("/bin/rdma", require_program("rdma", "iproute2"));
  for (const auto& [in_guest, source] : files) add_with_libraries(in_guest, source);
  const fs::path provider = find_rxe_provider(sources_);
  add_with_libraries(provider, provider);
}

void InitramfsBuilder::add_with_libraries(const fs::path& in_guest, const fs::path& source) {
  sources_[in_guest] = source;
  if (read_part(source, 0, 4) != "\177ELF") return;
  // Without LD_LIBRARY_PATH, which the guest will not have. A static program lists nothing.
  const Finished listed = run_command({{"ldd", source}, {{"LD_LIBRARY_PATH", ""}}}, 1min);
  for (const std::string_view word : split(listed.output)) {
    if (word.starts_with('/')) sources_.emplace(fs::path(word).lexically_normal(), word);
  }
}

void InitramfsBuilder::write(const fs::path& target, const GuestKernel& kernel,
                             std::optional<std::uint64_t> memlock_bytes) const {
  Tree tree(target);
  for (const char* mount_point : {"/dev", "/mnt", "/proc", "/sys", "/tmp"}) {
    tree.add_directory(mount_point);
  }
  for (const auto& [in_guest, source] : sources_) tree.add_file(in_guest, source);
  for (std::size_t i = 0; i < kernel.modules.size(); ++i) {
    const fs::path& module = kernel.modules[i];
    tree.add_file(fmt::format("/modules/{:03}-{}", i, module.filename().string()), module);
  }
  tree.add_text("/init", guest_scripts().front().content, true);
  tree.add_text("/etc/krepro-guest",
                fmt::format("{} {}\n", guest_architecture().agent_port,
                            memlock_bytes ? std::to_string(*memlock_bytes / kKiB) : "unlimited"));
  tree.add_text("/etc/libibverbs.d/rxe.driver", "driver rxe\n");
  tree.add_text("/etc/os-release", "PRETTY_NAME=\"krepro lab guest\"\n");
  if (kernel.config) tree.add_text("/boot/config-" + kernel.image.release, *kernel.config);
  if (kernel.package) tree.add_text("/var/lib/dpkg/status", *kernel.package);
  tree.close();
}

}  // namespace krepro
