#include "matrix/plan/test_table.hpp"

#include "base/error.hpp"

namespace krepro {
namespace {

constexpr const char* kSumsFloats = "NCCL sums values of 4 bytes";
const TestKey kNcclSize = {
    .name = "size", .usual = "1M", .least = 4, .multiple_of = 4, .why_a_multiple = kSumsFloats};
const TestKey kNcclTransport = {
    .name = "transport", .usual = "rdma", .choices = {"rdma", "sockets"}, .table = "nccl"};
/// Soft-RoCE in emulation moves megabytes a second, not gigabytes.
constexpr const char* kGuestTransfer = "4M";
const TestKey kLongest = {.name = "longest",
                          .usual = "256M",
                          .in_guests = kGuestTransfer,
                          .least = 8,
                          .multiple_of = 4,
                          .why_a_multiple = kSumsFloats};
const TestKey kSoakTime = {.name = "seconds", .usual = "30", .in_guests = "15", .is_seconds = true};
constexpr const char* kVerbs = "an RDMA device (Soft-RoCE will do) and libibverbs-dev";

TestKind verbs_probe(const char* id, bool is_ranked) {
  return {.id = id,
          .role = TestRole::deciding,
          .libraries = "-libverbs",
          .needs = kVerbs,
          .is_ranked = is_ranked,
          .is_probe = true};
}

TestKind nccl_probe(const char* id) {
  return {.id = id,
          .role = TestRole::deciding,
          .needs = "CUDA and NCCL",
          .uses_nccl = true,
          .is_probe = true};
}

}  // namespace

const std::vector<TestRow>& test_table() {
  static const std::vector<TestRow> rows = {
      // Its keys are RegMrTest's, since each buffer and size is a case with a role of its own.
      {.kind = {.id = kRegMr,
                .role = TestRole::by_buffer,
                .libraries = "-libverbs",
                .needs = kVerbs,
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
      {.kind = verbs_probe("devices", false), .variants = {"rdma", "cuda"}},
      {.kind = verbs_probe("load-path", false),
       .keys = {{.name = "size", .usual = "512M", .in_guests = "16M", .least = 16 * kMiB}},
       .variants = {"memory", "pinning", "file", "gpu"}},
      {.kind = verbs_probe("sweep", true), .keys = {kLongest}, .fewest_nodes = 1},
      {.kind = verbs_probe("soak", true), .keys = {kSoakTime}, .fewest_nodes = 1},
      {.kind = verbs_probe("ledger", false),
       .variants = {"private", "huge", "shared", "locked", "untouched", "churn", "cuda-host",
                    "cuda"}},
      {.kind = nccl_probe("nccl-sweep"), .table = "sweep", .keys = {kLongest, kNcclTransport}},
      {.kind = nccl_probe("nccl-soak"), .table = "soak", .keys = {kSoakTime, kNcclTransport}},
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
