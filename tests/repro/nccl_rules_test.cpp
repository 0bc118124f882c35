// The pure parts of the NCCL reproducers: wiring, settings, and reading the log.
#include <random>

#include "repro/harness/pacing.hpp"
#include "repro/nccl/communicator.hpp"
#include "repro/nccl/nccl_log.hpp"
#include "repro/nccl/nccl_settings.hpp"
#include "tests/support/support.hpp"

namespace repro {
namespace {

using krepro::error_from;
using testing::AllOf;
using testing::HasSubstr;

/// On 10.0.`subnet`.0/24.
Port port(const char* device, std::uint32_t subnet, std::uint32_t host, int gid_index = 3) {
  return {device, 1, gid_index, htonl(10U << 24U | subnet << 8U | host), htonl(0xffffff00)};
}

NcclSettings settings_for(const PortsByRank& ports, std::size_t rank, const char* users = "") {
  NcclSettings settings;
  settings.take_line(users);
  settings.suggest_network("IB");
  settings.suggest_wiring(find_wiring(ports), rank, ports.size());
  return settings;
}

/// Each node's f1 is cabled to the next one's f0.
PortsByRank ring_of(std::uint32_t count) {
  PortsByRank ports;
  for (std::uint32_t rank = 0; rank < count; ++rank) {
    const std::uint32_t back = (rank + count - 1) % count;
    ports.push_back({port("P2f0", 100 + back, 2), port("P2f1", 100 + rank, 1), port("f0", back, 2),
                     port("f1", rank, 1)});
  }
  return ports;
}

TEST(Wiring, APairUsesBothTwinsAndNoPortThatLeadsElsewhere) {
  const PortsByRank pair = {{port("P2f0", 1, 1), port("f0", 0, 1), port("f1", 7, 1)},
                            {port("P2f1", 1, 2, 5), port("f1", 0, 2, 5)}};
  EXPECT_EQ(settings_for(pair, 0).value("NCCL_IB_HCA"), "=P2f0:1,f0:1");
  EXPECT_EQ(settings_for(pair, 1).value("NCCL_IB_HCA"), "=P2f1:1,f1:1");
  EXPECT_EQ(settings_for(pair, 1).value("NCCL_IB_GID_INDEX"), "5");
  EXPECT_FALSE(settings_for(pair, 0).has("NCCL_IB_SUBNET_AWARE_ROUTING"));
}

TEST(Wiring, TwinsOnOneSubnetMakeALinkEachAndMayDifferInGidIndex) {
  const PortsByRank pair = {{port("P2f0", 0, 1), port("f0", 0, 2, 5)},
                            {port("P2f0", 0, 3), port("f0", 0, 4)}};
  const Wiring wiring = find_wiring(pair);
  ASSERT_EQ(wiring.links.size(), 2U);
  EXPECT_EQ(wiring.links[1].to.device, "f0");
  EXPECT_FALSE(settings_for(pair, 0).has("NCCL_IB_GID_INDEX"));
}

TEST(Wiring, ASwitchLeavesOutATwinThatOneNodeLacks) {
  const PortsByRank ports = {{port("P2f0", 1, 1), port("f0", 0, 1)},
                             {port("P2f0", 1, 2), port("f0", 0, 2)},
                             {port("f0", 0, 3)}};
  EXPECT_FALSE(find_wiring(ports).is_ring);
  EXPECT_EQ(settings_for(ports, 0).value("NCCL_IB_HCA"), "=f0:1");
}

TEST(Wiring, ARingIsRoutedBySubnet) {
  for (std::uint32_t count = 3; count <= 8; ++count) {
    EXPECT_EQ(find_wiring(ring_of(count)).links.size(), 2 * count);
    const NcclSettings settings = settings_for(ring_of(count), 1);
    EXPECT_EQ(settings.value("NCCL_IB_HCA"), "=P2f0:1,P2f1:1,f0:1,f1:1");
    EXPECT_EQ(settings.value("NCCL_IB_SUBNET_AWARE_ROUTING"), "1");
    EXPECT_EQ(settings.value("NCCL_ALGO"), count > 3 ? "Ring" : "");
  }
}

TEST(Wiring, NeighboursThatShareNoSubnetAreNamed) {
  PortsByRank ports = ring_of(4);
  std::swap(ports[1], ports[2]);
  EXPECT_THAT(error_from([&] { find_wiring(ports); }),
              AllOf(HasSubstr("rank 0 has P2f0=10.0.103.2/24"), HasSubstr("order of its cables")));
  EXPECT_THAT(error_from([] {
                find_wiring({{port("f0", 0, 1)}, {}});
              }),
              HasSubstr("rank 1 has no live RoCE port"));
}

/// A Spark's four devices, which lead to these subnets in PCI order. Their names sort otherwise.
std::vector<Port> spark_on(const std::array<std::uint32_t, 4>& subnets, std::uint32_t host) {
  const std::array names = {"f0", "f1", "P2f0", "P2f1"};
  const std::array addresses = {"0000:01:00.0", "0000:01:00.1", "0002:01:00.0", "0002:01:00.1"};
  std::vector<Port> ports;
  for (std::size_t i = 0; i < names.size(); ++i)
    ports.emplace_back(port(names[i], subnets[i], host)).pci_address = addresses[i];
  std::ranges::sort(ports, {}, &Port::device);
  return ports;
}

TEST(Wiring, OfTwoCrossedCablesNcclGetsOneWithBothItsTwins) {
  const PortsByRank pair = {spark_on({0, 1, 2, 3}, 1), spark_on({1, 0, 3, 2}, 2)};
  EXPECT_EQ(settings_for(pair, 0).value("NCCL_IB_HCA"), "=f0:1,P2f0:1");
  EXPECT_EQ(settings_for(pair, 1).value("NCCL_IB_HCA"), "=f1:1,P2f1:1");
  EXPECT_EQ(find_wiring(pair).links.size(), 4U) << "fabric still tests them all";
}

/// The subnets of the devices that `rank` gives NCCL, in the order that NCCL numbers them.
std::vector<std::uint32_t> subnets_as_nccl_sees(const PortsByRank& ports, std::size_t rank) {
  const std::string chosen = ',' + settings_for(ports, rank).value("NCCL_IB_HCA").substr(1);
  std::vector<Port> own = ports[rank];
  std::ranges::sort(own, {}, &Port::pci_address);
  std::vector<std::uint32_t> subnets;
  for (const Port& each : own) {
    if (chosen.find(',' + each.name()) != std::string::npos)
      subnets.push_back(each.address & each.netmask);
  }
  return subnets;
}

TEST(Wiring, HoweverAPairOrASwitchIsCabledNcclsNthPortsShareASubnet) {
  std::mt19937 random(12);
  for (std::uint32_t round = 0; round < 200; ++round) {
    PortsByRank ports;
    std::array<std::uint32_t, 4> subnets = {0, 1, 2, 3};
    for (std::uint32_t host = 1; host <= 2 + round % 3; ++host) {
      std::ranges::shuffle(subnets, random);
      ports.push_back(spark_on(subnets, host));
    }
    ASSERT_FALSE(subnets_as_nccl_sees(ports, 0).empty());
    for (std::size_t rank = 1; rank < ports.size(); ++rank)
      ASSERT_EQ(subnets_as_nccl_sees(ports, rank), subnets_as_nccl_sees(ports, 0)) << round;
  }
  const PortsByRank straight = {spark_on({0, 1, 2, 3}, 1), spark_on({0, 1, 2, 3}, 2)};
  EXPECT_EQ(subnets_as_nccl_sees(straight, 1).size(), 4U);
}

TEST(Wiring, ARingWithACableBetweenLikePortsIsAnErrorOfTheSetUp) {
  PortsByRank ring = {spark_on({2, 0, 12, 10}, 1), spark_on({0, 1, 10, 11}, 2),
                      spark_on({1, 2, 11, 12}, 3)};
  EXPECT_TRUE(settings_for(ring, 0).has("NCCL_IB_SUBNET_AWARE_ROUTING"));
  ring[2] = spark_on({2, 1, 12, 11}, 3);
  EXPECT_THAT(error_from([&] { settings_for(ring, 0); }),
              AllOf(HasSubstr("between rank 1 and rank 2"), HasSubstr("port 0 to a neighbour's")));
  EXPECT_EQ(settings_for(ring, 0, "NCCL_NET_PLUGIN=mesh").value("NCCL_NET_PLUGIN"), "mesh");
}

TEST(NcclSettings, TheUsersWinAndBlanksAreNotTheirs) {
  const PortsByRank pair = {{port("f0", 0, 1)}, {port("f0", 0, 2)}};
  EXPECT_EQ(settings_for(pair, 0, "NCCL_IB_HCA=mlx5_0").value("NCCL_IB_HCA"), "mlx5_0");
  EXPECT_FALSE(settings_for(pair, 0, "NCCL_IB_HCA=mlx5_0").has("NCCL_IB_GID_INDEX"));
  EXPECT_EQ(settings_for(pair, 0, "NCCL_IB_GID_INDEX=").value("NCCL_IB_GID_INDEX"), "3");
  EXPECT_EQ(settings_for(pair, 0).value("NCCL_NET"), "IB");
  EXPECT_FALSE(settings_for(pair, 0, "NCCL_NET_PLUGIN=mesh").has("NCCL_NET"));
  EXPECT_TRUE(settings_for(pair, 0, "NCCL_NET=socket").asks_for_sockets());
  EXPECT_FALSE(settings_for(pair, 0, "NCCL_IB_DISABLE=0").asks_for_sockets());
}

std::string channel(const std::string& path) {
  return "a:1:2 [0] NCCL INFO Channel 01/0 : 0[0] -> 1[0] " + path + '\n';
}

TEST(NcclLog, OnlyChannelsAndCountersTogetherProveRdma) {
  const auto doubt = [](const std::string& log, std::optional<std::int64_t> sent) {
    NcclUse use;
    use.rdma_bytes = sent;
    return doubt_rdma(NcclLog(log), use, 1000);
  };
  const std::string ib = channel("[send] via NET/IB/2/GDRDMA");
  EXPECT_EQ(doubt(ib, 1000), "");
  EXPECT_EQ(doubt(channel("[receive] via NET/IBext_v10/0"), std::nullopt), "");
  EXPECT_EQ(doubt(channel("[send] via NET/Mesh/0"), 1000), "");
  EXPECT_THAT(doubt(channel("[send] via NET/Mesh/0"), std::nullopt), HasSubstr("plugin Mesh"));
  EXPECT_THAT(doubt(ib, 0), HasSubstr("too little"));
  EXPECT_THAT(doubt(ib, -1), HasSubstr("too little")) << "as when a port resets or vanishes";
  EXPECT_THAT(doubt(ib + channel("[send] via NET/Socket/0"), 1000), HasSubstr("sockets"));
  EXPECT_THAT(doubt(channel("via SHM/direct"), 1000), HasSubstr("SHM"));
  EXPECT_THAT(doubt("a:1:2 [0] NCCL INFO Using network IB\n", 1000), HasSubstr("no channel"));
}

RankStatus explained(const std::string& warning, std::optional<rlim_t> memlock = {},
                     Outcome outcome = Outcome::fail) {
  RankStatus rank_status{
      .rank_state = RankState::firsthand,
      .trial = {.outcome = outcome, .error = outcome == Outcome::fail ? "ncclSystemError" : ""}};
  explain_failure(
      rank_status,
      NcclLog("\n[2026-01-01 00:00:00] a:1:2 [0] x.cc:9 (f) NCCL WARN " + warning + '\n'), memlock);
  return rank_status;
}

TEST(NcclLog, NamesTheVerbThatFailedUnlessMemlockMayBeWhy) {
  const std::string enomem = "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory";
  for (const Outcome seen : {Outcome::fail, Outcome::hang}) {
    const Trial trial = explained(enomem, {}, seen).trial;
    EXPECT_EQ(trial.call + ' ' + trial.error, "ibv_reg_mr_iova2 ENOMEM");
    EXPECT_EQ(trial.outcome, Outcome::fail);
  }
  EXPECT_EQ(explained(enomem, 8 * kMiB).trial.stage, "memlock");
}

TEST(NcclLog, TellsAPeersFaultAndTheSetUpsFromThisRanks) {
  for (const char* warning :
       {"Call to ibv_modify_qp failed with 110 Connection timed out, on dev f0:1",
        "NET/IB: Got completion from peer 10.0.0.2<4> with status=12 opcode=0",
        "socketProgressOpt: Call to recv from 10.0.0.2<4> failed : Broken pipe"}) {
    EXPECT_EQ(explained(warning).rank_state, RankState::secondhand) << warning;
  }
  for (const char* warning :
       {"Failed to initialize any NET plugin", "Error: network IB not found.",
        "Call to ibv_modify_qp failed with 61 No data available, on dev f0:1"}) {
    EXPECT_EQ(explained(warning).trial.outcome, Outcome::error) << warning;
  }
  EXPECT_EQ(explained("Cuda failure 2 'out of memory'").rank_state, RankState::firsthand);
}

TEST(NcclLog, AWarningThatNcclCarriesOnFromExplainsNothing) {
  const std::string harmless =
      "Call to ibv_query_port_speed failed with error Protocol not supported errno 93\n";
  const std::string enomem = "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory";
  for (const std::string& first :
       {harmless, std::string("Call to ibv_query_port failed with error Invalid argument\n")}) {
    const std::string then = first + "NCCL WARN ";
    EXPECT_EQ(explained(then + enomem).trial.error, "ENOMEM");
    EXPECT_EQ(explained(then + enomem, 8 * kMiB).trial.stage, "memlock");
    EXPECT_EQ(explained(then + "Connection closed by remote peer").rank_state,
              RankState::secondhand);
    EXPECT_EQ(explained(first, {}, Outcome::hang).trial.outcome, Outcome::hang);
  }
  RankStatus rank_status{.trial = {.nccl = NcclUse()}};
  review_nccl(rank_status, "NCCL WARN " + harmless + "NCCL WARN " + enomem, 0);
  EXPECT_EQ(rank_status.trial.nccl.value().first_warning, enomem);
}

TEST(NcclLog, APluginsRefusalWithNoErrnoIsStillThisRanksOrMemlocks) {
  for (const std::string verb : {"ibv_reg_mr", "ibv_reg_mr_iova2"}) {
    const std::string log =
        "Call to " + verb + " failed\nNCCL WARN Connection closed by remote peer";
    EXPECT_EQ(explained(log).trial.call, verb);
    EXPECT_EQ(explained(log).rank_state, RankState::firsthand);
    EXPECT_EQ(explained(log, 8 * kMiB).trial.stage, "memlock");
  }
}

TEST(NcclLog, ABuildForAnotherGpuAccusesNoKernel) {
  for (const char* warning :
       {"Cuda failure 'named symbol not found'", "Cuda failure 98 'invalid device function'",
        "Cuda failure 'no kernel image is available for execution on the device'"}) {
    EXPECT_EQ(explained(warning).trial.outcome, Outcome::error) << warning;
  }
}

TEST(Pacing, NoTransferOutlastsTheTimeoutAndAFastLinkGetsTheWholeSize) {
  constexpr std::size_t kWanted = kGiB;
  for (std::size_t rate = 100'000; rate < 100'000'000'000; rate *= 3) {
    std::size_t last = 0;
    for (std::optional<std::size_t> size = 4 * kMiB; size;) {
      last = *size;
      const Clock::duration took = 500ms + std::chrono::milliseconds(1000 * last / rate);
      ASSERT_LT(took, 60s) << rate;
      size = next_transfer(last, took, kWanted, 120s);
    }
    EXPECT_TRUE(last == kWanted || last / rate >= 14) << rate;
  }
}

TEST(Pacing, DataThatStillMovesIsProgressButRetriesAreNot) {
  const auto rising_by = [](std::int64_t step) {
    std::int64_t count = 0;
    return is_still_sending([&] { return std::optional(count += step); });
  };
  EXPECT_TRUE(rising_by(kMiB));
  EXPECT_FALSE(rising_by(8 * kKiB));
  EXPECT_FALSE(is_still_sending([] { return std::optional<std::int64_t>(); }));
}

TEST(BusBandwidth, IsAsNcclTestsDefinesIt) {
  EXPECT_DOUBLE_EQ(bus_bandwidth(1'000'000'000, 2, 50ms), 20);
  EXPECT_DOUBLE_EQ(bus_bandwidth(1'000'000'000, 4, 50ms), 30);
}

}  // namespace
}  // namespace repro
