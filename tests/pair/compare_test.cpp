// A whole comparison over ssh, with real apt, GRUB and reboots.
#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

TEST(PairComparison, TheDefaultsClearAHealthyKernelAndLeaveTheNodesAsFound) {
  const Pair pair(2);
  pair.publish_fixed_kernel();
  const Finished finished =
      run_command(pair.krepro_by_ssh({"compare", pair.fixed, "--driver", "580.178.04", "--nodes",
                                      "spark1,spark2", "--yes", "--json"}),
                  80min);
  ASSERT_EQ(exit_code(finished), 0) << finished.errors << finished.output;
  const Json json = parse_json(finished.output);
  std::set<std::string> measured;
  for (const Json& figure : json.at("figures")) measured.insert(figure.at("probe"));
  EXPECT_THAT(measured, testing::IsSupersetOf({"devices", "load-path", "sweep", "soak", "ledger",
                                               "nccl-sweep", "nccl-soak"}));
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
