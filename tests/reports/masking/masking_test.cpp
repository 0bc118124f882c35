#include <arpa/inet.h>

#include <bit>
#include <random>

#include "reports/masking/masker.hpp"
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

TEST(Masking, FourPartVersionsSurviveWherePackagesAreListed) {
  for (const char* text :
       {"nvidia-cublas-cu12        12.8.4.1", "nvidia_curand_cu12-10.3.9.90-py3-none-any.whl",
        "hi  libfoo3:arm64   3.2.1.7-2   arm64  a library",
        "libnvinfer10/unknown 10.8.0.43-1 arm64", "Unpacking foo (2.4.6.8-1) over (2.4.6.7-1) ...",
        "[conda] foo   10.1.0.7   pypi_0", "loaded TensorRT 10.9.0.34.",
        "MLNX_OFED_LINUX-23.07-0.5.1.2 OFED-internal-5.8-3.0.7.0",
        "\nnumpy     2.1.3\nsomething 4.12.0.88\n", "foo_1.2.3.4_arm64.deb", "firmware 3.1.0.26"}) {
    EXPECT_EQ(masked(text), text);
  }
  for (const std::string text :
       {"nvidia-box   10.20.30.40", "library 10.20.30.40", "cuda-box 192.168.30.40",
        "9.9.9.1-9.20.30.40", "gateway   9.9.9.1\ndns   9.20.30.40\n", "10.20.30.40 arm64box"}) {
    EXPECT_THAT(masked(text), Not(HasSubstr(".30.40"))) << text;
  }
}

TEST(Masking, OrdinaryWordsAndTheKernelsConfigSurvive) {
  for (const char* text :
       {"Linux version 6.14.0-1 #1 SMP; NCCL version 2.27.3", "the Linux graphics 580.95.05 stack",
        "token: missing, password: incorrect. Failed password attempts", "host: unreachable",
        "Connection closed by foreign host; Connection reset by peer",
        "bos_token='<s>' sep_token=[SEP] api_key=<your-key> auth::Token::parse pass=20 fail=0",
        "CONFIG_PCIE_DW_HOST=y\nCONFIG_USB_HOST=m\nCONFIG_SYSTEM_TRUSTED_KEY=\"a.pem\"\n",
        "/usr/share/initramfs-tools/hooks/udev; mkdir -p out; key_mgmt=WPA-PSK"}) {
    EXPECT_EQ(masked(text), text);
  }
  EXPECT_EQ(masked("PASSWORD=wrong token: 'valid'"), "PASSWORD=secret-1 token: 'secret-2'");
  EXPECT_EQ(masked("/home/max CONFIG_MAX_ORDER=9 ssid=ice device, by max"),
            "/home/user-1 CONFIG_MAX_ORDER=9 ssid=network-1 device, by user-1");
}

TEST(Masking, NothingIsLeftOfASecretHoweverItIsSpelt) {
  // All that is secret has "zq" in it, and "kept" follows it.
  for (const std::string text : {
           "ipmitool -H zqbmc -U zqadmin -P zqone -p 623 kept",
           "ipmitool -I lan \\\n  -P'zq one zq' kept",
           R"(["ipmitool", "-P", "zqone", "kept"])",
           "ipmipower -u x -p zqone kept",
           "mysql -u root -pzqone kept",
           "docker login -u x -p zqone kept",
           "snmpset -v3 -A zqone -X zqtwo kept",
           "smbclient -U bob%zqone kept",
           "[wifi-security]\npsk=zq one zq\nkept=1",
           "wep_key0=\"zq one zq\" kept",
           "PresharedKey = zqone kept",
           "nmcli c modify x wifi-sec.key-mgmt wpa-psk wifi-sec.psk zqone kept",
           "nmcli d wifi connect 'zq net zq' password zqone kept",
           "wpa_passphrase net \"zq one zq\" kept",
           "Config: added 'psk' value 'zq one zq' kept",
           "Config: added 'ssid' value 'zq net zq' kept",
           "ESSID:\"zq net zq\" kept",
           "\tSSID: zq net zq\nkept",
           "machine localhost login root password zqone kept",
           "the password is zq4one kept",
           "[\n  \"--hf-token\",\r\n  \"zqone\",\n  \"kept\"]",
           "args:\n  - --password\n  - zqone\n  - kept",
           "serve --api-key \\\n  zqone kept",
           "- name: \"HF_TOKEN\"\n  value: 'zqone'\n- name: A\n  value: kept",
           R"({"name": "API_KEY", "value": "zqone"}, "kept")",
           "password: |\n  zqone\nkept: 1",
           "secret = \"\"\"zq\nzq\"\"\" kept",
           "<password>zqone</password> kept",
           "'token' => 'zqone', kept",
           "Server=localhost;Pwd=zqone;kept",
           "ENV API_TOKEN zqone kept",
           "CONFIG_DB_PASSWORD=zqone kept",
           "tailscale up --authkey zqone kept",
           "https://localhost/bot77:zq-one/kept",
           "curl -d x ntfy.sh/zqone kept",
           "https://localhost/hooks/zqone kept",
           "wandb login --relogin zqone kept",
           "echo 'zq one zq' | docker login --password-stdin kept",
           "krepro nightly --notify 'tell zqone' kept",
           "power_cycle.a = \"plug zqone\"\nkept",
           R"({"power_cycle":{"a":"plug zqone"},"notify":"tell zqtwo","kept":1})",
           R"(D:\users\zq one zq\kept)",
           R"("C:\\Users\\zqone\\kept")",
           "/home/zqñzq/kept /home/Øzq /home/7zq",
           R"("\/home\/zq\u00f1zq\/kept" %2Fhome%2Fzq%C3%B1zq)",
           "ssh: connect to host zqbox port 22: kept",
           "Linux zqbox 6.14.0-1 #1 SMP kept",
       }) {
    EXPECT_THAT(masked(text), AllOf(Not(HasSubstr("zq")), HasSubstr("kept"))) << text;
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
