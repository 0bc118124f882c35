#include "matrix/plan/test_table.hpp"

#include "base/error.hpp"

namespace krepro {
namespace {

constexpr const char* kSumsFloats = "NCCL sums values of 4 bytes";
const TestKey kNcclSize = {
    .name = "size", .usual = "1M", .least = 4, .multiple_of = 4, .why_a_multiple = kSumsFloats};
const TestKey kNcclTransport = {
    .name = "transport", .usual = "rdma", .choices = {"rdma", "sockets"}};
/// Soft-RoCE in emulation moves megabytes a second, not gigabytes.
constexpr const char* kGuestTransfer = "4M";

}  // namespace

const std::vector<TestRow>& test_table() {
  static const std::vector<TestRow> rows = {
      // Its keys are RegMrTest's, since each buffer and size is a case with a role of its own.
      {.kind = {.id = kRegMr,
                .role = TestRole::by_buffer,
                .libraries = "-libverbs",
                .needs = "an RDMA device (Soft-RoCE will do) and libibverbs-dev",
                .is_ranked = false}},
      {.kind = {.id = "allreduce",
                .role = TestRole::deciding,
                .needs = "CUDA and NCCL",
                .uses_nccl = true,
                .unit = "GB/s"},
       .table = "nccl",
       .trials = 5,
       .keys = {kNcclSize,
                {.name = "bandwidth_size",
                 .usual = "256M",
                 .in_guests = kGuestTransfer,
                 .multiple_of = 4,
                 .why_a_multiple = kSumsFloats},
                kNcclTransport},
       .measures_unless_zero = "bandwidth_size"},
      {.kind =
           {.id = "graph", .role = TestRole::deciding, .needs = "CUDA and NCCL", .uses_nccl = true},
       .table = "nccl",
       .trials = 5,
       .keys = {kNcclSize, kNcclTransport},
       .variants = {"cold", "warm"}},
      {.kind = {.id = "fabric",
                .role = TestRole::control,
                .heading = "ib_write_bw",
                .needs = "perftest",
                .tool = "ib_write_bw",
                .checks_links = true,
                .unit = "Gb/s"},
       .keys = {{.name = "size", .usual = "1G", .in_guests = kGuestTransfer, .least = kMiB}}},
  };
  return rows;
}

const TestRow& test_row(const std::string& id) {
  std::vector<std::string> ids;
  for (const TestRow& row : test_table()) {
    if (row.kind.id == id) return row;
    ids.push_back(row.kind.id);
  }
  throw Error(fmt::format("there is no test '{}'", id), suggest(id, ids));
}

std::string value_of(const TestKey& key, const TestSettings& settings) {
  return settings.keys.contains(key.name) ? settings.keys.at(key.name) : key.usual;
}

bool TestRow::measures(const TestSettings& settings) const {
  return !kind.unit.empty() && std::ranges::none_of(keys, [&](const TestKey& key) {
    return key.name == measures_unless_zero && parse_size(value_of(key, settings)) == 0;
  });
}

}  // namespace krepro
