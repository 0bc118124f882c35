#include <arpa/inet.h>

#include <bit>
#include <random>

#include "masking/masker.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::string masked(const std::string& text) {
  Masker masker(1);
  masker.learn(text);
  return masker.mask(text);
}

TEST(Masking, VersionsPciAddressesAndDeviceNamesSurvive) {
  for (const char* text :
       {"fw_ver: 28.45.4028, driver 580.173.02-0ubuntu0.24.04.1, 7.0.0-1019.19~24.04.2+1, NCCL "
        "2.30.7+cuda13.0",
        "VBIOS 9A.0B.0F.00.0F 96.00.74.00.01, nvidia-cudnn==9.10.2.21, curand version 10.3.7.77, "
        "libx.so.1.14.44.0",
        "0000:01:00.0 000f:01:00.0 0000000F:01:00.0 (PCI:000f:01:00) pci0002:00/0002:00:00.0 "
        "[10de:2e12]",
        "rocep1s0f0:1 roceP2p1s0f0 enP2p1s0f0np0 mlx5_0 127.0.0.1 255.255.255.0 0.0.0.0 :: ::1",
        "2026-01-02 03:04:05 [core.py:517] c10d::ProcessGroup std::bad_alloc 2025-09-10-13-50-03 "
        "0xbca554388f70",
        "max_tokens=128 tokenizer=auto eos_token_id=151645 CONFIG_MODULE_SIG_KEY=\"certs/a.pem\" "
        "PWD=/srv",
        "getty@tty1.service ibv_reg_mr@IBVERBS_1.8 serial@16a00000 https://github.com/NVIDIA/nccl "
        "console=ttyS0,921600"}) {
    EXPECT_EQ(masked(text), text);
  }
}

TEST(Masking, ANameThatIsAWordOfTheTradeGoesOnlyWhereItIsAName) {
  EXPECT_EQ(
      masked("nvidia@spark-9f:~$ ls /home/nvidia; 7.0.0-1019-nvidia on SPARK-9F, not spark-9f2"),
      "user-1@host-1:~$ ls /home/user-1; 7.0.0-1019-nvidia on host-1, not spark-9f2");
}

TEST(Masking, AddressesShareExactlyThePrefixesThatTheyDid) {
  std::mt19937 random(3);
  Masker masker(7);
  const auto stand_in = [&](std::uint32_t address) {
    return ntohl(inet_addr(masker.mask(inet_ntoa({htonl(address)})).c_str()));
  };
  for (int i = 0; i < 200; ++i) {
    const auto one = static_cast<std::uint32_t>(0x0a000000U | random() % 0x1000000);
    const auto other = static_cast<std::uint32_t>(one ^ (1 + random() % (1U << (1 + i % 23))));
    EXPECT_EQ(std::countl_zero(stand_in(one) ^ stand_in(other)), std::countl_zero(one ^ other));
    EXPECT_GE(stand_in(one) >> 24U, 240);
  }
}

TEST(Masking, AnAddressHasOneStandInInEveryFormThatHoldsIt) {
  Masker masker(1);
  const auto same = [&](const std::string& text, const std::string& other) {
    in6_addr first{}, second{};
    return masker.mask(text) != text &&
           inet_pton(AF_INET6, masker.mask(text).c_str(), &first) == 1 &&
           inet_pton(AF_INET6, other.c_str(), &second) == 1 && IN6_ARE_ADDR_EQUAL(&first, &second);
  };
  EXPECT_TRUE(
      same("0000:0000:0000:0000:0000:ffff:c0a8:6405", "::ffff:" + masker.mask("192.168.100.5")));
  EXPECT_EQ(masker.mask("remoteGids::ffff:192.168.100.5"),
            "remoteGids::ffff:" + masker.mask("192.168.100.5"));
  EXPECT_EQ(masker.mask("4C:BB:47:11:22:33 enx4cbb47112233 4c-bb-47-11-22-33"),
            "02:00:00:00:00:01 enx020000000001 02-00-00-00-00-01");
  EXPECT_TRUE(same("fe80::4ebb:47ff:fe11:2233", "fe80::ff:fe00:1"));
}

TEST(Masking, WhatIsEncodedIsLeftOutAndWhatIsBinaryIsRefused) {
  const std::string line = std::string(76, 'Q') + '\n';
  EXPECT_EQ(as_maskable_text("a\n" + line + line + "QQ==\n\x1b[31mb"),
            "a\n[encoded data, left out]\nb");
  EXPECT_FALSE(as_maskable_text(read_part("/proc/self/exe", 0, 4096)));
}

}  // namespace
}  // namespace krepro
