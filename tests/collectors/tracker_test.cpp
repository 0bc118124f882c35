#include "collectors/rdma/tracker.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <random>

#include "collectors/rdma/netlink.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::string bytes_of(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(std::uint16_t type, const std::string& payload) {
  std::string bytes =
      bytes_of(nlattr{static_cast<std::uint16_t>(4 + payload.size()), type}) + payload;
  bytes.resize((bytes.size() + 3) / 4 * 4);
  return bytes;
}

std::string region(std::uint32_t number, std::uint64_t length, const std::string& owner) {
  return attribute(RDMA_NLDEV_ATTR_RES_MR_ENTRY,
                   attribute(RDMA_NLDEV_ATTR_RES_MRLEN, bytes_of(length)) +
                       attribute(RDMA_NLDEV_ATTR_RES_MRN, bytes_of(number)) + owner);
}

std::string two_regions() {
  return attribute(
      RDMA_NLDEV_ATTR_RES_MR,
      region(1, 5 * kGiB, attribute(RDMA_NLDEV_ATTR_RES_PID, bytes_of(77))) +
          region(2, 4096, attribute(RDMA_NLDEV_ATTR_RES_KERN_NAME, std::string("ib_core") + '\0')));
}

TEST(Tracker, RegionsHaveTheirLengthAndOwner) {
  const auto regions = parse_tracker_regions(two_regions());
  ASSERT_THAT(regions, SizeIs(2));
  EXPECT_EQ(regions[0].length, 5 * kGiB);
  EXPECT_EQ(regions[0].thread, 77U);
  EXPECT_EQ(regions[1].kernel_owner, "ib_core");
}

TEST(Tracker, AMessageCutAnywhereIsRefused) {
  const std::string whole = two_regions();
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THROW(parse_tracker_regions(whole.substr(0, size)), std::invalid_argument) << size;
  }
}

TEST(Tracker, ADamagedMessageNeverGivesMoreRegionsThanItHeld) {
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string message = two_regions();
    message[random() % message.size()] = static_cast<char>(random());
    try {
      EXPECT_LE(parse_tracker_regions(message).size(), 2U);
    } catch (const std::exception&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Tracker, AFailedDumpIsNotAnEmptyOne) {
  struct {
    nlmsghdr header{20, NLMSG_DONE, 0, 0, 0};
    int status = 0;
  } done;
  EXPECT_NO_THROW(check_end_of_dump(done.header));
  done.status = -EINVAL;
  EXPECT_THAT(error_from([&] { check_end_of_dump(done.header); }), HasSubstr("Invalid argument"));
}

TEST(Tracker, OnlyOurOwnNewRegionsAreLeaks) {
  const MemoryRegion old{1, 10, 100, {}};
  const Tracker before = {{0, "rxe0", {}, {old}}};
  const Tracker after = {
      {0,
       "rxe0",
       {},
       {old, {2, 20, 100, {}}, {3, 30, 999, {}}, {4, 40, {}, "ib_core"}, {5, 50, {}, {}}}}};
  std::vector<std::uint32_t> leaked;
  for (const auto& each : regions_left_behind(before, after, {100})) leaked.push_back(each.number);
  EXPECT_THAT(leaked, ElementsAre(2, 5));
}

}  // namespace
}  // namespace krepro
