#include "nodes/qemu/qemu_lab.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <thread>

#include "base/error.hpp"
#include "collectors/boot/cmdline_edit.hpp"
#include "nodes/cluster/architecture.hpp"
#include "nodes/qemu/console.hpp"
#include "nodes/qemu/guest_clock.hpp"
#include "nodes/qemu/guest_network.hpp"

namespace krepro {
namespace {

std::string qemu_program() { return "qemu-system-" + guest_architecture().name; }

/// Some virtual machines offer /dev/kvm on a CPU with no virtualization, and their guests hang.
bool kvm_looks_usable() {
  if (access("/dev/kvm", R_OK | W_OK) != 0) return false;
  if (guest_architecture().name != "x86_64") return true;
  const std::string cpuinfo = read_file("/proc/cpuinfo");
  return contains(cpuinfo, " vmx ") || contains(cpuinfo, " svm ");
}

fs::path nccl_in_guest(const std::string& version) {
  return "/opt/nccl/" + version + "/libnccl.so.2";
}

std::map<fs::path, fs::path> place_in_guest(const GuestFiles& guest_files,
                                            const QemuSettings& settings) {
  std::map<fs::path, fs::path> files;
  for (const fs::path& program : guest_files.programs)
    files["/opt/krepro" / program.filename()] = program;
  for (const auto& [version, library] : guest_files.nccl) files[nccl_in_guest(version)] = library;
  for (const fs::path file : settings.files) files["/opt/files" / file.filename()] = file;
  return files;
}

class Guest : public Node {
 public:
  Guest(const Command& qemu, fs::path console) : Node(qemu), console_(std::move(console)) {}

 private:
  NodeFault explain_silence(const std::optional<ExitStatus>& exit) const override {
    return explain_guest({read_tail(console_, kMiB), exit, carrier().errors()});
  }

  fs::path console_;
};

}  // namespace

class QemuLab::Guests : public Cluster {
 public:
  explicit Guests(QemuLab& lab) : lab_(lab), settings_(lab.settings_) {}

  Booted boot(const BootTarget& target, const fs::path& logs) override {
    const std::string accelerator = start_best(target, logs);
    // A kernel with no driver for the guests' network can still be tested on each of them.
    networked_ = settings_.guests > 1 &&
                 nodes().front()->run_command({{"test", "-e", "/sys/class/net/eth0"}}).succeeded();
    if (!settings_.setup.empty()) run_setup();
    return {lab_.kernels_.at(target.kernel).image.release,
            fmt::format("QEMU ({}) with Soft-RoCE", accelerator)};
  }

  void add_kernel(const std::string& name, const fs::path& file) override {
    try {
      if (!lab_.kernels_.contains(name)) lab_.add_kernel(name, file);
    } catch (const Error& error) {
      throw lab_error(error.what());
    }
  }

 private:
  std::optional<std::string> first_address() const override {
    return networked_ ? std::optional(kFirstGuestAddress) : std::nullopt;
  }

  fs::path fetched_nccl(const std::string& version, std::size_t) const override {
    return nccl_in_guest(version);
  }

  /// A broken KVM must not convict a kernel. So until KVM has booted something, a boot that fails
  /// under it is tried again in emulation. Returns which was used.
  std::string start_best(const BootTarget& target, const fs::path& logs) {
    if (lab_.kvm_ == Kvm::unusable) {
      start(target, logs, false);
      return "emulation";
    }
    try {
      start(target, logs, true);
      lab_.kvm_ = Kvm::works;
      return "KVM";
    } catch (const NodeLost&) {
      if (lab_.kvm_ == Kvm::works || settings_.accelerator == Accelerator::kvm) throw;
    }
    go_home();
    for (std::size_t rank = 0; rank < settings_.guests; ++rank) {
      const fs::path folder = node_folder(logs, rank);
      fs::rename(folder / "console.log", folder / "console-kvm.log");
    }
    start(target, logs, false);
    lab_.kvm_ = Kvm::unusable;
    return "emulation, after a boot under KVM failed";
  }

  void start(const BootTarget& target, const fs::path& logs, bool kvm) {
    const GuestNetwork network(settings_.guests);
    for (std::size_t rank = 0; rank < settings_.guests; ++rank) {
      const fs::path console = node_folder(logs, rank) / "console.log";
      write_file(console, "");
      Command qemu = qemu_command(target, console, kvm);
      network.plug_in(rank, qemu);
      add_node(std::make_unique<Guest>(qemu, console));
    }
    const Deadline deadline = after(settings_.boot_timeout_s);
    for (const auto& guest : nodes()) guest->await_agent(deadline);
  }

  void run_setup() {
    // In a session of its own, so that what it leaves running is not killed with the command.
    // `exit` keeps setsid from leading our process group, where it would fork and not wait.
    constexpr const char* kDetached = R"(RANK=$1 setsid sh -c "$0"; exit)";
    for (std::size_t rank = 0; rank < nodes().size(); ++rank) {
      const Finished setup = nodes()[rank]->run_command(
          {{"sh", "-c", kDetached, settings_.setup, std::to_string(rank)},
           settings_.boot_timeout_s});
      if (!setup.succeeded()) {
        throw lab_error("the setup command gave " + setup.describe());
      }
    }
  }

  Command qemu_command(const BootTarget& target, const fs::path& console, bool kvm) const {
    const Architecture& architecture = guest_architecture();
    const Bootable& kernel = lab_.kernels_.at(target.kernel);
    // panic=-1 reboots at once, which -no-reboot turns into QEMU's exit.
    const std::string cmdline =
        CmdlineEdit(target.cmdline)
            .apply(fmt::format("{} {} quiet panic=-1", architecture.kernel_arguments,
                               kvm ? "" : emulated_clock_arguments()));
    Command qemu{{qemu_program(), "-nodefaults", "-no-user-config", "-no-reboot"}};
    const auto add = [&](const char* option, const std::string& value) {
      qemu.argv.insert(qemu.argv.end(), {option, value});
    };
    add("-display", "none");
    add("-machine", architecture.machine);
    add("-accel", kvm ? "kvm" : "tcg");
    add("-cpu", kvm ? "host" : architecture.emulated_cpu);
    add("-smp", std::to_string(settings_.cpus));
    add("-m", fmt::format("{}M", settings_.memory_bytes / kMiB));
    add("-kernel", kernel.image.bootable);
    add("-initrd", kernel.initramfs);
    add("-append", cmdline);
    add("-chardev", "file,id=console,path=" + boost::replace_all_copy(console.string(), ",", ",,"));
    add("-serial", "chardev:console");
    add("-chardev", "stdio,id=agent,signal=off");
    std::ranges::copy(architecture.agent_port_options, std::back_inserter(qemu.argv));
    return qemu;
  }

  QemuLab& lab_;
  const QemuSettings& settings_;
  bool networked_ = false;
};

QemuLab::QemuLab(QemuSettings settings, const GuestFiles& guest_files, fs::path scratch)
    : settings_(std::move(settings)),
      scratch_(std::move(scratch)),
      builder_(place_in_guest(guest_files, settings_)),
      kvm_(settings_.accelerator != Accelerator::emulation && kvm_looks_usable() ? Kvm::untried
                                                                                 : Kvm::unusable) {
  if (!find_program(qemu_program())) {
    throw Error("guests need " + qemu_program(),
                "Run: sudo apt-get install " + guest_architecture().qemu_package);
  }
  if (settings_.accelerator == Accelerator::kvm && kvm_ == Kvm::unusable) {
    throw Error("KVM is not usable here", "Join the group kvm, or leave out 'accelerator'");
  }
}

void QemuLab::add_kernel(const std::string& name, const fs::path& file) {
  const fs::path folder = scratch_ / std::to_string(kernels_.size());
  const GuestKernel kernel = prepare_kernel(file, folder);
  builder_.write(folder / "initramfs", kernel, settings_.memlock_bytes);
  kernels_[name] = {kernel.image, folder / "initramfs"};
}

std::size_t QemuLab::capacity() const {
  constexpr std::uint64_t kQemuOverhead = 256 * kMiB;
  // Ballast makes a guest touch all of its memory.
  const auto available =
      static_cast<std::uint64_t>(collect_memory(Root()).kib("MemAvailable").value_or(0)) * kKiB;
  const std::size_t guests = std::min(std::thread::hardware_concurrency() / settings_.cpus,
                                      available / (settings_.memory_bytes + kQemuOverhead));
  return std::max<std::size_t>(1, guests / settings_.guests);
}

std::unique_ptr<Cluster> QemuLab::make_cluster() { return std::make_unique<Guests>(*this); }

}  // namespace krepro
