#include "nodes/qemu/guest_kernel.hpp"

#include <fmt/format.h>

#include "nodes/qemu/kernel_modules.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

using namespace std::string_literals;

class Lab : public testing::Test {
 protected:
  KernelImage read(const std::string& content) const {
    return read_kernel_image(dir.write("image", content), dir.path());
  }
  std::string gzip(const std::string& content) const {
    return run_command({{"gzip", "-c", dir.write("plain", content)}}, 1min).output;
  }

  /// Its banner straddles two of the blocks that are searched.
  static std::string arm64_image() {
    std::string image(kMiB - 5, '\0');
    image.replace(56, 4, "ARM\x64").replace(100, 16, "Linux version %s");
    return image + "Linux version 7.0.0-1019-nvidia (buildd@host)";
  }

  TempDir dir;
};

TEST_F(Lab, ABzImageGivesItsRelease) {
  EXPECT_EQ(read(bzimage_header("7.0.13-x")).release, "7.0.13-x");
  EXPECT_EQ(read(bzimage_header("7.0.13-x")).architecture, "x86_64");
}

TEST_F(Lab, AnArm64ImageIsReadRawGzippedOrWrapped) {
  const std::string packed = gzip(arm64_image());
  const auto size = static_cast<std::uint32_t>(packed.size());
  const std::string zboot =
      "MZ\0\0zimg\x10\0\0\0"s + std::string(reinterpret_cast<const char*>(&size), 4) + packed;
  for (const std::string& form : {arm64_image(), packed, zboot + "signature", "MZ stub" + zboot}) {
    const KernelImage image = read(form);
    EXPECT_EQ(image.release, "7.0.0-1019-nvidia");
    EXPECT_EQ(image.architecture, "aarch64");
    EXPECT_TRUE(read_file(image.bootable) == arm64_image());
  }
}

TEST_F(Lab, WhatIsNoWholeKernelIsRefusedRatherThanBlamed) {
  EXPECT_THAT(error_from([&] { read(bzimage_header("7.0").substr(0, 1500)); }),
              HasSubstr("cut short"));
  for (const std::string& content :
       {""s, "<html>404</html>"s, "MZ a Windows program"s, gzip("text")}) {
    EXPECT_THAT(error_from([&] { read(content); }), HasSubstr("not a bootable Linux kernel"));
  }
}

TEST_F(Lab, AKernelOfAnotherArchitectureIsRefused) {
#if defined(__aarch64__)
  const fs::path foreign = dir.write("foreign", bzimage_header("7.0"));
#else
  const fs::path foreign = dir.write("foreign", arm64_image());
#endif
  EXPECT_THAT(error_from([&] { prepare_kernel(foreign, dir / "scratch"); }),
              HasSubstr("guests on this machine are"));
}

TEST_F(Lab, ModulesComeAfterWhatTheyDependOn) {
  // As much of a module as depmod reads: the symbol that it exports, and those that it needs.
  const auto build = [&](const std::string& name, const std::string& needs) {
    const fs::path source = dir.write(
        "m/kernel/a/" + name + ".s",
        fmt::format(".section __ksymtab_strings\n.asciz \"{}\"\n.data\n.quad {}\n", name, needs));
    fs::path module = fs::path(source).replace_extension(".ko");
    EXPECT_TRUE(run_command({{"as", source, "-o", module}}, 1min).succeeded());
    return module;
  };
  build("ib_core", "0");
  build("udp_tunnel", "ib_core");
  build("unwanted", "0");
  run_command({{"xz", build("rdma_rxe", "ib_core, udp_tunnel")}}, 1min);
  EXPECT_THAT(gather_modules(dir / "m", {"rdma_rxe", "built_in", "ib_core"}, dir.path()),
              ElementsAre(dir / "ib_core.ko", dir / "udp_tunnel.ko", dir / "rdma_rxe.ko"));
  EXPECT_THAT(read_file(dir / "rdma_rxe.ko"), testing::StartsWith("\177ELF"));
}

TEST_F(Lab, AMistypedKernelGetsTheNearestName) {
  dir.write("kernels/bzImage-7.0.13", "");
  EXPECT_THAT(error_from([&] { locate_kernel("kernels/bzimage-7.0.3", dir.path()); }),
              HasSubstr("nearest name is 'kernels/bzImage-7.0.13'"));
}

}  // namespace
}  // namespace krepro
