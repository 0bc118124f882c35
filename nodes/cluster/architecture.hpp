// All that differs between x86-64 and arm64 guests, apart from lab/config.
#pragma once

#include <string>
#include <vector>

namespace krepro {

struct Architecture {
  std::string name;  ///< as uname -m prints it
  std::string qemu_package;
  std::string machine;
  std::string emulated_cpu;
  std::string kernel_arguments;
  std::vector<std::string> agent_port_options;  ///< attach QEMU's chardev "agent"
  std::string agent_port;                       ///< a shell pattern, in the guest
  std::vector<std::string> agent_port_modules;
};

/// Guests run this machine's programs and libraries, and so share its architecture.
inline const Architecture& guest_architecture() {
#if defined(__aarch64__)
  // The virt board has one UART.
  static const Architecture architecture{
      "aarch64",
      "qemu-system-arm",
      "virt,gic-version=max",
      "cortex-a72",
      "console=ttyAMA0",
      {"-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent,name=krepro"},
      "/dev/vport*",
      {"virtio_console"}};
#else
  // A second UART asks nothing more of the kernel than its console does. Without no_timer_check,
  // a busy host can make a good kernel panic over a late timer interrupt.
  static const Architecture architecture{"x86_64",
                                         "qemu-system-x86",
                                         "pc",
                                         "qemu64",
                                         "console=ttyS0 no_timer_check",
                                         {"-serial", "chardev:agent"},
                                         "/dev/ttyS1",
                                         {}};
#endif
  return architecture;
}

}  // namespace krepro
